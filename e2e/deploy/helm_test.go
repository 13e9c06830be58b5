package deploy

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/argoproj/argo-rollouts/utils/plugin/types"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/yaml"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/toolchain"
)

const (
	// chartEnv names a variable that holds the absolute path of a copy of the real argo-rollouts chart.
	chartEnv = "E2E_ARGO_ROLLOUTS_CHART"
	// fakeChart is used without it. It cannot show that the real chart knows our keys.
	fakeChart = "testdata/chart"
)

var valueFiles = []string{"values-url.yaml", "values-image.yaml"}

// values are the chart's keys that our files use.
type values struct {
	Controller struct {
		TrafficRouterPlugins []types.PluginItem
		InitContainers       []corev1.Container
		Volumes              []corev1.Volume
		VolumeMounts         []corev1.VolumeMount
		ExtraEnv             []corev1.EnvVar
		NodeSelector         map[string]string
	}
	ExtraObjects   []string
	ServiceAccount struct{ Annotations map[string]string }
	ProviderRBAC   struct{ AdditionalRules []rbacv1.PolicyRule }
}

func valuesPath(file string) string { return filepath.Join(root, "deploy", "helm", file) }

func checkAWS(t *testing.T, c controller, account map[string]string, rules []rbacv1.PolicyRule) {
	t.Helper()
	if !slices.Contains(c.pod.Containers[0].Env, corev1.EnvVar{Name: "LANEKEEPER_AWS_VERIFY_TARGET_GROUP", Value: "true"}) {
		t.Error("verification is off")
	}
	if account["eks.amazonaws.com/role-arn"] == "" {
		t.Error("the ServiceAccount has no IAM role")
	}
	if !slices.ContainsFunc(rules, func(rule rbacv1.PolicyRule) bool {
		return slices.Contains(rule.APIGroups, "eks.amazonaws.com") && slices.Contains(rule.Resources, "targetgroupbindings") &&
			slices.Contains(rule.Verbs, "list")
	}) {
		t.Error("the controller may not list Auto Mode's TargetGroupBindings")
	}
}

func TestHelmValuesRegisterThePlugin(t *testing.T) {
	for _, file := range valueFiles {
		t.Run(file, func(t *testing.T) {
			var v values
			must(t, yaml.UnmarshalStrict([]byte(read(t, valuesPath(file))), &v))
			must(t, yaml.UnmarshalStrict([]byte(read(t, valuesPath("values-aws.yaml"))), &v))
			c := controller{plugins: v.Controller.TrafficRouterPlugins, pod: corev1.PodSpec{
				InitContainers: v.Controller.InitContainers, Volumes: v.Controller.Volumes, NodeSelector: v.Controller.NodeSelector,
				Containers: []corev1.Container{{Env: v.Controller.ExtraEnv, VolumeMounts: v.Controller.VolumeMounts}},
			}}
			c.check(t)
			checkAWS(t, c, v.ServiceAccount.Annotations, v.ProviderRBAC.AdditionalRules)
		})
	}
}

// findHelm prefers the pinned helm to one on PATH.
func findHelm(t *testing.T) string {
	t.Helper()
	for _, name := range []string{filepath.Join(root, toolchain.ConformanceTools, "helm", "bin", "helm"), "helm"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	toolchain.SkipUnlessCI(t, "helm is not installed; run `make conformance-tools`")
	return ""
}

func TestHelmRendersTheValuesWithTheChart(t *testing.T) {
	helm := findHelm(t)
	chart := cmp.Or(os.Getenv(chartEnv), fakeChart)
	t.Logf("the chart is %s", chart)
	for _, file := range valueFiles {
		t.Run(file, func(t *testing.T) {
			objects := parse(t, output(t, command(t, helm, "template", "argo-rollouts", chart, "--set", "installCRDs=false",
				"-f", valuesPath(file), "-f", valuesPath("values-aws.yaml"))))
			c := renderedController(t, objects)
			c.check(t)
			checkAWS(t, c, find(t, objects, "ServiceAccount", c.pod.ServiceAccountName).GetAnnotations(),
				typed[rbacv1.ClusterRole](t, find(t, objects, "ClusterRole", "argo-rollouts")).Rules)
		})
	}
}
