package gitops

import (
	"strings"
	"testing"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/harness"
)

const subsets = `
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: {name: mesh}
spec:
  hosts: [web]
  http:
  - route: [{destination: {host: web, subset: stable}, weight: 100}, {destination: {host: web, subset: canary}}]
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: {name: web}
spec: {host: web, subsets: [{name: stable}, {name: canary}]}
`

// UpdateWithRealNames runs and aborts an update that has what a preview must make up: hashes in subsets and
// cookies, and an experiment's Service.
func UpdateWithRealNames(t *testing.T, ns *harness.Namespace, tool Tool) {
	t.Helper()
	app := deploy(t, ns, tool, strings.Join([]string{
		harness.HTTPRouteYAML("web", "web"),
		subsets,
		harness.ServiceYAML("web", "web"),
		harness.App{
			Plugin: `
gatewayAPI: {httpRoute: web}
istio:
  virtualService: {name: mesh}
  destinationRule: {name: web, stableSubsetName: stable, canarySubsetName: canary}
sessionAffinity: {cookieName: side}`,
			Routing: "managedRoutes: [{name: shadow}]",
			Steps: `
- setWeight: 20
- setWeight: 40
- setMirrorRoute: {name: shadow, percentage: 50, match: [{method: {exact: GET}}]}
- pause: {}
- experiment: {duration: 1h, templates: [{name: baseline, specRef: stable, weight: 10}]}`,
		}.YAML(),
	}, "---"))
	awaitInBoth := func(part string, want bool) {
		t.Helper()
		for kind, name := range map[harness.Kind]string{harness.HTTPRoute: "web", harness.VirtualService: "mesh"} {
			ns.Await(part+" in the "+kind.Kind, func() error {
				return harness.Equal(strings.Contains(ns.Field(kind, name, "{.spec}"), part), want)
			})
		}
		app.AwaitSynced()
	}

	app.Edit("web:v1", "web:v2")
	app.Web.AwaitPaused(3)
	awaitInBoth("session-affinity-from-20", true)
	app.Web.Promote()
	awaitInBoth("-baseline", true)
	app.Web.Abort()
	app.Web.AwaitAborted()
	awaitInBoth("-baseline", false)
	app.expectLeftAlone()
}
