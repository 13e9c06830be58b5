package e2e

import (
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/harness"
)

// Helm 4 applies server-side and without force, so it fails on any field that differs and has another owner.
func TestAServerSideApplyMeetsNoConflictAtRest(t *testing.T) {
	ns := parallel(t)
	action := actionPrefix + `web-stable: '{"type":"forward","forwardConfig":{"targetGroups":[` +
		`{"serviceName":"web-stable","servicePort":"80","weight":100},` +
		`{"serviceName":"web-canary","servicePort":"80","weight":0}]}}'`
	// Each edit lies in a field that Lanekeeper writes.
	edits := []struct{ manifest, old, edited string }{
		{webHTTPRoute, "port: 80", "port: 80"},
		{meshService, "- name: main", "- name: main\n    timeout: 7s"},
		{harness.ALBIngressYAML("public", "web-stable", action), `"type":"forward"`, `"type": "forward"`},
	}
	block := `{gatewayAPI: {httpRoute: web}, istio: {virtualService: {name: mesh}}, alb: {ingress: public, servicePort: 80}}`
	web := installOnGateway(ns, harness.App{Plugin: block, Routing: betaRoute, Steps: betaSteps},
		edits[0].manifest, edits[1].manifest, edits[2].manifest)
	update := func(image string) {
		web.Release(image)
		web.AwaitPaused(2)
		for _, edit := range edits {
			if err := ns.TryApply(edit.manifest); !apierrors.IsConflict(err) {
				t.Errorf("an apply in the middle of an update must not reset the weights unasked, and gave: %v", err)
			}
		}
	}
	applyAll := func(when string) {
		for i := range edits {
			edit := &edits[i]
			edit.manifest = strings.Replace(edit.manifest, edit.old, edit.edited, 1)
			edit.old, edit.edited = edit.edited, edit.old
			ns.Await("an apply "+when, func() error { return ns.TryApply(edit.manifest) })
		}
	}

	update("web:v2")
	web.PromoteFull()
	web.AwaitHealthy()
	applyAll("after a promotion")

	update("web:v3")
	web.Abort()
	web.AwaitAborted()
	applyAll("after an abort")

	update("web:v4")
	ns.Delete(harness.RolloutKind, "web")
	edits = edits[:2] // Cleanup leaves stable alone in an ALB action.
	applyAll("after a cleanup")
}
