package deploy

import (
	"cmp"
	"os"
	"slices"
	"strings"
	"testing"
)

// policyIn returns the admission policy and its binding, as text.
func policyIn(t *testing.T, objects []*object) []string {
	t.Helper()
	var found []string
	for _, o := range objects {
		if strings.HasPrefix(o.GetKind(), "ValidatingAdmissionPolicy") {
			o.SetNamespace("") // Kustomize sets one on a kind that it does not know, and the API server ignores it.
			found = append(found, text(t, o))
		}
	}
	slices.Sort(found)
	return found
}

func shippedPolicy(t *testing.T, name string) []string {
	t.Helper()
	return policyIn(t, parse(t, strings.ReplaceAll(read(t, root, "deploy", "guard", "policy", "policy.yaml"), "lanekeeper-guard", name)))
}

func TestTheComponentBringsTheGuardsPolicyUnlessItIsLeftOut(t *testing.T) {
	for components, want := range map[string][]string{
		"[deploy/kustomize/plugin]":                             shippedPolicy(t, "lanekeeper-guard"),
		"[deploy/kustomize/plugin, deploy/kustomize/no-policy]": nil,
	} {
		objects := parse(t, kustomize(t, map[string]string{
			"install.yaml":       withoutCRDs(argoFile(t, "manifests/install.yaml")),
			"kustomization.yaml": "namespace: argo-rollouts\nresources: [install.yaml, deploy/guard]\ncomponents: " + components,
		}))
		if got := policyIn(t, objects); !slices.Equal(got, want) {
			t.Errorf("%s: got %s, want %s", components, got, want)
		}
		find(t, objects, "Deployment", "lanekeeper-guard")
	}
}

func TestHelmValuesBringTheGuardsPolicyWhereItCanBeInstalled(t *testing.T) {
	helm, chart := findHelm(t), cmp.Or(os.Getenv(chartEnv), fakeChart)
	for _, file := range valueFiles {
		for flags, want := range map[string][]string{
			"--kube-version=v1.30.2-eks-1":                      shippedPolicy(t, "lanekeeper-guard-delivery"),
			"--kube-version=v1.29.9":                            nil,
			"--kube-version=v1.34.0 --set=clusterInstall=false": nil,
		} {
			args := []string{"template", "argo-rollouts", chart, "-n", "delivery", "--set", "installCRDs=false", "-f", valuesPath(file)}
			got := policyIn(t, parse(t, output(t, command(t, helm, append(args, strings.Fields(flags)...)...))))
			if !slices.Equal(got, want) {
				t.Errorf("%s with %s: got %s, want %s", file, flags, got, want)
			}
		}
	}
}
