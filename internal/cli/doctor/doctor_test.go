package doctor_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/doctor"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/enginetest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/kube"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/kube/kubetest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

// run starts with a Rollout that is routed at weight 20 on an ALB, and a plugin that has stopped.
func run(t *testing.T, test func(t *testing.T, c *enginetest.Cluster)) {
	enginetest.Run(t, enginetest.Options{}, func(t *testing.T, c *enginetest.Cluster) {
		c.Put(enginetest.Ingress("web", "web"), enginetest.Bindings("web"), `{apiVersion: v1, kind: ConfigMap,
			metadata: {name: argo-rollouts-config, namespace: argo-rollouts}, data: {trafficRouterPlugins: "[{name: lanekeeper/router}]"}}`)
		c.Put(`{apiVersion: apps/v1, kind: Deployment, status: {availableReplicas: 1}, metadata:
			{name: argo-rollouts, namespace: argo-rollouts, labels: {app.kubernetes.io/component: rollouts-controller}}}`)
		c.AddRollout("web", "alb: {ingress: web}")
		c.Patch("rollouts/web", `status: {observedGeneration: "1", phase: Progressing}`)
		c.Step("web", 20)
		kubetest.Advance(time.Minute)
		c.Stop()
		c.Mutate(allowAllBut(""))
		test(t, c)
	})
}

// allowAllBut answers access reviews.
func allowAllBut(verb string) func(resource.Object) {
	return func(review resource.Object) {
		review["status"] = resource.Object{"allowed": resource.String(review, "spec", "resourceAttributes", "verb") != verb}
	}
}

func TestFindings(t *testing.T) {
	for name, tc := range map[string]struct {
		change func(c *enginetest.Cluster)
		// want matches all the findings that are not OK, one on each line.
		want string
	}{
		"a healthy Rollout": {func(*enginetest.Cluster) {}, ""},
		"a plugin that is not registered": {
			func(c *enginetest.Cluster) { c.Delete("configmaps/argo-rollouts/argo-rollouts-config") },
			"fault plugin: .*registers lanekeeper/router.*",
		},
		"a missing permission": {
			func(c *enginetest.Cluster) { c.Mutate(allowAllBut("watch")) },
			"fault rbac: .* may not watch ingresses.*",
		},
		"EnvoyFilters that the controller may list only in its namespace": {
			func(c *enginetest.Cluster) {
				c.Put(enginetest.VirtualService("mesh", "web"))
				c.Patch("virtualservices/mesh", "spec: {hosts: [web.example.com]}")
				c.SetBlock("web", "istio: {virtualService: {name: mesh}}")
				c.Patch("rollouts/web", `spec: {strategy: {canary: {trafficRouting: {managedRoutes: [{name: beta}]},
					steps: [{setWeight: 20}, {setHeaderRoute: {name: beta, match: [{headerName: x, headerValue: {exact: a}}]}}]}}}`)
				c.Mutate(func(review resource.Object) {
					asked := resource.Get(review, "spec", "resourceAttributes")
					isRefused := resource.String(asked, "resource") == "envoyfilters" && resource.String(asked, "namespace") == ""
					review["status"] = resource.Object{"allowed": !isRefused}
				})
			},
			"(?s).*warning rbac: [^\n]* may not list envoyfilters [^ ]* in the cluster.*",
		},
		"weights that were reset": {
			func(c *enginetest.Cluster) {
				c.Edit("ingresses/web", func(object resource.Object) {
					const key = "alb.ingress.kubernetes.io/actions.web-stable"
					reset := strings.NewReplacer(`eight":20`, `eight":0`, `eight":80`, `eight":100`)
					resource.Map(object, "metadata", "annotations")[key] = reset.Replace(resource.Annotation(object, key))
				})
			},
			"fault weights: Ingress shop/web: .*web-canary 0.* should have .*web-canary 20.*",
		},
		"too few stable pods": {
			func(c *enginetest.Cluster) { c.Patch("replicasets/web-old", "status: {availableReplicas: 7}") },
			"warning pods: stable has 7 of the 8 .*",
		},
		"a stale ALB status": {
			func(c *enginetest.Cluster) { c.Patch("rollouts/web", "status: {alb: null, albs: null}") },
			"fault metadata: status.albs is stale .*",
		},
		"no ALB status from the router": {
			func(c *enginetest.Cluster) {
				c.Patch("rollouts/web", "status: {alb: null, albs: null}")
				c.Delete("targetgroupbindings/web-stable")
				c.Delete("targetgroupbindings/web-canary")
			},
			"warning metadata: Ingress shop/web has no target groups yet",
		},
		"an object that the user may not read": {
			func(c *enginetest.Cluster) { c.Intercept("get ingresses/web", kubetest.Forbid) },
			"warning objects: not checked: .*",
		},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(t *testing.T, c *enginetest.Cluster) {
				tc.change(c)
				c.ClearRequests()
				d := doctor.Doctor{Client: c.Client(t.Context(), kube.Options{}), Account: "argo-rollouts"}
				d.ParseArgs = func([]string, map[string]string) (settings doctor.PluginSettings, _ error) { return settings, nil }
				var lines []string
				for _, finding := range d.Examine(t.Context(), c.Get("rollouts/web")).Findings {
					if finding.Level != doctor.OK {
						lines = append(lines, fmt.Sprintf("%s %s: %s", finding.Level, finding.Check, finding.Message))
					}
				}
				if got := strings.Join(lines, "\n"); !regexp.MustCompile("^" + tc.want + "$").MatchString(got) {
					t.Errorf("the findings are:\n%s", got)
				}
				if writes := c.Requests("(patch|dry-run) .*"); len(writes) > 0 {
					t.Errorf("it sent %q", writes)
				}
			})
		})
	}
}
