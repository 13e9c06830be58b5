package flux

import (
	"os"
	"slices"
	"testing"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/conformance"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/gitops"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/harness"
)

func TestFluxLeavesAnUpdateAloneAndStillAppliesEdits(t *testing.T) {
	cluster, err := harness.Start(t.Context(), os.Stderr)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := cluster.Stop(); err != nil {
			t.Error(err)
		}
	})
	flux := conformance.StartFlux(t, cluster)
	tool := gitops.Tool{
		Flags: []string{"--for=flux"},
		Deploy: func(t *testing.T, ns *harness.Namespace, manifests, fragment string) gitops.Repository {
			return flux.Deploy(t, ns, manifests, fragment)
		},
	}
	for name, update := range map[string]func(*testing.T, *harness.Namespace, gitops.Tool){
		"four routers": onFourRouters, "real names": gitops.UpdateWithRealNames,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			update(t, cluster.Namespace(t), tool)
		})
	}
}

func onFourRouters(t *testing.T, ns *harness.Namespace, tool gitops.Tool) {
	app := gitops.OnFourRouters(t, ns, tool)

	t.Log("edits beside the ignored paths land in an update, and reset nothing")
	app.UpdateAndPromote(
		"[web.example.com]", "[web.example.com, www.example.com]",
		"[mesh.example.com]", "[mesh.example.com, grid.example.com]",
		"{name: public,", "{name: public, labels: {team: shop},",
	)
	app.AwaitField(harness.HTTPRoute, "web", "{.spec.hostnames[1]}", "www.example.com")
	app.AwaitField(harness.VirtualService, "mesh", "{.spec.hosts[1]}", "grid.example.com")
	app.AwaitField(harness.Ingress, "public", "{.metadata.labels.team}", "shop")

	t.Log("edits under those paths do not land")
	app.Release("web:v2", "web:v3")
	app.EditRoutes()
	const paths = "{.spec.rules[*].http.paths[*].path}"
	app.AwaitField(harness.Ingress, "office", paths, "/*") // NGINX needs no rule.
	app.AwaitField(harness.Ingress, "public", paths, "/ /")
	app.AwaitField(harness.VirtualService, "mesh", "{.spec.http[*].timeout}", "")
	app.AwaitField(harness.HTTPRoute, "web", "{.spec.rules[*].timeouts.request}", "")

	t.Log("with the annotation they do, and they stay when it goes")
	const annotation = `"rollouts.argoproj.io/lanekeeper-apply-edits": "true"`
	edits := []string{
		"VirtualService\nmetadata: {", "VirtualService\nmetadata: {annotations: {" + annotation + "}, ",
		"HTTPRoute\nmetadata: {", "HTTPRoute\nmetadata: {annotations: {" + annotation + "}, ",
		`{"alb.ingress`, "{" + annotation + `, "alb.ingress`,
	}
	app.Edit(edits...)
	app.AwaitEditedRoutes()
	app.AwaitSplits(20)
	slices.Reverse(edits)
	app.Edit(edits...)
	app.AwaitField(harness.VirtualService, "mesh", "{.spec.http[*].timeout}", "7s 7s")
	app.Abort()
}
