package deploy

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/yaml"
)

const gatewayRole = "lanekeeper-gateway-api"

// checkGatewayRights fails unless the rules grant all that the Gateway API router uses.
func checkGatewayRights(t *testing.T, rules []rbacv1.PolicyRule) {
	t.Helper()
	read, write := []string{"get", "list", "watch"}, []string{"get", "list", "watch", "patch"}
	for resource, verbs := range map[string][]string{
		"httproutes": write, "grpcroutes": write, "tcproutes": write, "tlsroutes": write,
		"referencegrants": read, "gateways": read,
	} {
		checkRights(t, rules, "gateway.networking.k8s.io", resource, verbs...)
	}
	for _, group := range []string{"gateway.envoyproxy.io", "gateway.kgateway.dev", "agentgateway.dev", "kuadrant.io"} {
		checkRights(t, rules, group, "*", read...)
	}
}

// checkRightsOfChecks fails unless the rules grant what the checks read on any install.
func checkRightsOfChecks(t *testing.T, rules []rbacv1.PolicyRule) {
	t.Helper()
	for group, resource := range map[string]string{
		"networking.k8s.io": "ingressclasses", "elbv2.k8s.aws": "ingressclassparams", "eks.amazonaws.com": "ingressclassparams",
		"networking.istio.io": "serviceentries", "gateway.networking.k8s.io": "gatewayclasses",
	} {
		checkRights(t, rules, group, resource, "get", "list", "watch")
	}
	checkRights(t, rules, "networking.istio.io", "envoyfilters", "get", "list", "watch")
}

func checkRights(t *testing.T, rules []rbacv1.PolicyRule, group, resource string, verbs ...string) {
	t.Helper()
	for _, verb := range verbs {
		if !slices.ContainsFunc(rules, func(rule rbacv1.PolicyRule) bool {
			return slices.Contains(rule.APIGroups, group) && slices.Contains(rule.Resources, resource) && slices.Contains(rule.Verbs, verb)
		}) {
			t.Errorf("the controller may not %s %s.%s", verb, resource, group)
		}
	}
}

func TestEveryInstallGrantsWhatTheChecksRead(t *testing.T) {
	objects := parse(t, kustomize(t, map[string]string{
		"argo.yaml":          withoutCRDs(argoFile(t, "manifests/install.yaml")),
		"kustomization.yaml": "namespace: delivery\nresources: [argo.yaml]\ncomponents: [deploy/kustomize/plugin]",
	}))
	checkRightsOfChecks(t, typed[rbacv1.ClusterRole](t, find(t, objects, "ClusterRole", "lanekeeper-checks")).Rules)
	subjects := typed[rbacv1.ClusterRoleBinding](t, find(t, objects, "ClusterRoleBinding", "lanekeeper-checks")).Subjects
	if !slices.Equal(subjects, []rbacv1.Subject{{Kind: "ServiceAccount", Name: "argo-rollouts", Namespace: "delivery"}}) {
		t.Errorf("the subjects are %+v", subjects)
	}

	without := kustomize(t, map[string]string{
		"argo.yaml":          withoutCRDs(argoFile(t, "manifests/namespace-install.yaml")),
		"kustomization.yaml": "resources: [argo.yaml]\ncomponents: [deploy/kustomize/plugin, deploy/kustomize/no-cluster-role]",
	})
	if strings.Contains(without, "lanekeeper-checks") {
		t.Error("no-cluster-role leaves the role or its binding in")
	}

	// Helm keeps only the last list, so each file must have them.
	paths, _ := filepath.Glob(valuesPath("*.yaml"))
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			var v values
			must(t, yaml.Unmarshal([]byte(read(t, path)), &v))
			checkRightsOfChecks(t, v.ProviderRBAC.AdditionalRules)
		})
	}
}

func TestGatewayComponentBindsItsRoleToTheController(t *testing.T) {
	for _, install := range []struct{ file, component, kind, namespace string }{
		{"install.yaml", "gateway-api", "ClusterRole", ""},
		{"namespace-install.yaml", "gateway-api-namespaced", "Role", "delivery"},
	} {
		t.Run(install.file, func(t *testing.T) {
			objects := parse(t, kustomize(t, map[string]string{
				"argo.yaml": withoutCRDs(argoFile(t, "manifests/"+install.file)),
				"kustomization.yaml": "namespace: delivery\nresources: [argo.yaml]\n" +
					"components: [deploy/kustomize/plugin, deploy/kustomize/" + install.component + "]",
			}))
			role := typed[rbacv1.Role](t, find(t, objects, install.kind, gatewayRole))
			checkGatewayRights(t, role.Rules)
			binding := typed[rbacv1.RoleBinding](t, find(t, objects, install.kind+"Binding", gatewayRole))
			if role.Namespace != install.namespace || binding.Namespace != install.namespace {
				t.Errorf("the role is in %q and its binding in %q", role.Namespace, binding.Namespace)
			}
			if binding.RoleRef.Kind != install.kind || binding.RoleRef.Name != role.Name {
				t.Errorf("it binds %+v", binding.RoleRef)
			}
			account := renderedController(t, objects).pod.ServiceAccountName
			want := []rbacv1.Subject{{Kind: "ServiceAccount", Name: account, Namespace: "delivery"}}
			if !slices.Equal(binding.Subjects, want) {
				t.Errorf("its subjects are %+v, want %+v", binding.Subjects, want)
			}
		})
	}
}

func TestHelmValuesGrantTheGatewayRights(t *testing.T) {
	helm, chart := findHelm(t), cmp.Or(os.Getenv(chartEnv), fakeChart)
	render := func(args ...string) []*object {
		args = append([]string{"template", "argo-rollouts", chart, "--set", "installCRDs=false",
			"-f", valuesPath("values-image.yaml")}, args...)
		return parse(t, output(t, command(t, helm, args...)))
	}
	rulesOf := func(objects []*object, kind string) []rbacv1.PolicyRule {
		return typed[rbacv1.Role](t, find(t, objects, kind, "argo-rollouts")).Rules
	}
	alone := valuesPath("values-gateway-api.yaml")
	checkGatewayRights(t, rulesOf(render("-f", alone), "ClusterRole"))
	checkGatewayRights(t, rulesOf(render("-f", alone, "--set", "clusterInstall=false"), "Role"))

	objects := render("-f", valuesPath("values-aws.yaml"), "-f", valuesPath("values-gateway-api-with-aws.yaml"))
	checkGatewayRights(t, rulesOf(objects, "ClusterRole"))
	c := renderedController(t, objects)
	checkAWS(t, c, find(t, objects, "ServiceAccount", c.pod.ServiceAccountName).GetAnnotations(),
		rulesOf(objects, "ClusterRole"))
}

func TestEveryInstallCanGrantTheTraefikRights(t *testing.T) {
	check := func(rules []rbacv1.PolicyRule) {
		checkRights(t, rules, "traefik.io", "ingressroutes", "get", "list", "watch", "patch")
		checkRights(t, rules, "traefik.io", "traefikservices", "list")
	}
	for _, install := range []struct{ file, component, kind string }{
		{"install.yaml", "traefik", "ClusterRole"}, {"namespace-install.yaml", "traefik-namespaced", "Role"},
	} {
		objects := parse(t, kustomize(t, map[string]string{
			"argo.yaml":          withoutCRDs(argoFile(t, "manifests/"+install.file)),
			"kustomization.yaml": "namespace: delivery\nresources: [argo.yaml]\ncomponents: [deploy/kustomize/" + install.component + "]",
		}))
		check(typed[rbacv1.Role](t, find(t, objects, install.kind, "lanekeeper-traefik")).Rules)
		binding := typed[rbacv1.RoleBinding](t, find(t, objects, install.kind+"Binding", "lanekeeper-traefik"))
		want := []rbacv1.Subject{{Kind: "ServiceAccount", Name: "argo-rollouts", Namespace: "delivery"}}
		if binding.RoleRef.Kind != install.kind || !slices.Equal(binding.Subjects, want) {
			t.Errorf("%s binds %+v to %+v", install.component, binding.RoleRef, binding.Subjects)
		}
	}
	var v values
	must(t, yaml.Unmarshal([]byte(read(t, valuesPath("values-traefik.yaml"))), &v))
	check(v.ProviderRBAC.AdditionalRules)
}
