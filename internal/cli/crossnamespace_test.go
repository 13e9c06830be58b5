package cli

import (
	"strings"
	"testing"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/enginetest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

func TestWithNoFlagTheCommandsRefuseACopiedRollout(t *testing.T) {
	inCluster(t, func(t *testing.T, c *enginetest.Cluster) {
		c.Stop()
		c.Put(strings.Replace(enginetest.VirtualService("web", "web"), "{name: web}", "{name: web, namespace: prod}", 1))
		c.Patch("virtualservices/prod/web", `spec: {http: [{name: main, route: [
  {destination: {host: web-stable}, weight: 80}, {destination: {host: web-canary}, weight: 20}]}]}`)
		c.AddRollout("web", "istio: {virtualService: {name: web.prod}}")
		c.Mutate(func(object resource.Object) {
			if object["kind"] == "VirtualService" && resource.String(object, "metadata", "namespace") == "prod" {
				t.Errorf("the original's VirtualService was written: %s", resource.Text(object))
			}
		})
		expectRun(t, 1, []string{"plan", "web"}, "prod/web: it gives no consent")
		expectRun(t, 0, []string{"plan", "web", "--cross-namespace=allow"})
		expectRun(t, 0, []string{"status"}, "no consent")
		expectRun(t, 0, abortWeb, "no consent")
		register(c)
		expectRun(t, 1, []string{"doctor", "web"}, "fault +objects .*no consent")
	})
}

func TestWithNoFlagLintRefusesACopiedRollout(t *testing.T) {
	const copied = `
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: web, namespace: staging}
spec:
  selector: {matchLabels: {app: web}}
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: web}]}}
  strategy:
    canary:
      stableService: web-stable
      canaryService: web-canary
      steps: [{setWeight: 20}]
      trafficRouting: {plugins: {lanekeeper/router: {istio: {virtualService: {name: web.prod}}}}}
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: {name: web, namespace: prod}
spec:
  hosts: [web]
  http: [{route: [{destination: {host: web-stable}, weight: 100}, {destination: {host: web-canary}, weight: 0}]}]
`
	expectFinding(t, copied, "error [cannot-route] .*no consent to Rollout staging/web", "")
	if report, failed := lintJSON(t, copied, "--cross-namespace=allow", "--ignore-missing", "-f", "-"); failed {
		t.Errorf("with allow, lint found %+v", report.Findings)
	}
}
