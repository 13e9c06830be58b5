package argocd

import (
	"strings"
	"testing"
	"time"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/conformance"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/gitops"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/harness"
)

func TestArgoCDLeavesAnUpdateAloneAndStillAppliesEdits(t *testing.T) {
	conformance.InOwnNetwork(t, "argocd", func(cluster *harness.Cluster) {
		argoCD := conformance.StartArgoCD(t, cluster)
		deploy := func(t *testing.T, ns *harness.Namespace, manifests, fragment string) gitops.Repository {
			return argoCD.Deploy(t, ns, manifests, fragment)
		}
		for name, tool := range map[string]gitops.Tool{
			"client-side": {Deploy: deploy, Flags: []string{"--for=argocd"}},
			"server-side": {
				Deploy: deploy, Flags: []string{"--for=argocd", "--server-side"},
				ServiceAnnotations: "argocd.argoproj.io/sync-options: ServerSideApply=false",
			},
		} {
			t.Run(name+" four routers", func(t *testing.T) {
				t.Parallel()
				app := gitops.OnFourRouters(t, cluster.Namespace(t), tool)
				app.UpdateAndPromote()
				app.Release("web:v2", "web:v3")
				app.EditRoutes()
				app.AwaitEditedRoutes()
				app.Abort()
			})
			t.Run(name+" real names", func(t *testing.T) {
				t.Parallel()
				gitops.UpdateWithRealNames(t, cluster.Namespace(t), tool)
			})
		}
		t.Run("no rules", func(t *testing.T) {
			t.Parallel()
			withNoRules(t, argoCD, cluster.Namespace(t))
		})
	})
}

// withNoRules shows that repairs keep up with self-heals for as long as an update lasts.
func withNoRules(t *testing.T, argoCD *conformance.ArgoCD, ns *harness.Namespace) {
	manifests := harness.VirtualServiceYAML("mesh", "web", "") + "---" +
		harness.App{Plugin: "istio: {virtualService: {name: mesh}}", Steps: "[{setWeight: 20}, {pause: {}}]"}.YAML()
	app, web := argoCD.Deploy(t, ns, manifests, "{}"), ns.Rollout("web")
	web.AwaitHealthy()
	history := ns.History(harness.VirtualService, "mesh")
	app.Commit(strings.ReplaceAll(manifests, "web:v1", "web:v2"))
	web.AwaitPaused(1)

	// The weight goes to 20, and then back and forth. So each even change is a reset, and each odd one a repair.
	awaitChanges := func(want int) {
		t.Helper()
		ns.Await("the next reset or repair", func() error {
			changes, routed := 0, false
			for _, version := range history() {
				if now := strings.Contains(version, `"weight":20`); now != routed {
					changes, routed = changes+1, now
				}
			}
			return harness.Equal(min(changes, want), want)
		})
	}
	// The engine's tests have the exact 2 s. This limit allows for a busy machine: a back-off
	// that doubled would be past it by the ninth reset.
	const resets, limit = 10, 10 * time.Second
	for reset := 1; reset <= resets; reset++ {
		awaitChanges(2 * reset)
		start := time.Now()
		awaitChanges(2*reset + 1)
		took := time.Since(start).Round(time.Millisecond)
		t.Logf("reset %d was repaired after %s", reset, took)
		if took > limit {
			t.Fatalf("that is more than %s", limit)
		}
	}

	web.Abort()
	web.AwaitAborted()
	ns.ExpectSplit(harness.Istio("mesh", "main"), harness.Split{"web-stable": 100, "web-canary": 0})
}
