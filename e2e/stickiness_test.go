package e2e

import (
	"errors"
	"fmt"
	"testing"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/harness"
)

// No proxy here keeps clients as ingress-nginx and AWS do, so this reads what they would be given.
func TestAnAbortFreesStickyClientsOnALBAndNGINXAndARetryPinsAgain(t *testing.T) {
	controller, ns := isolated(t)
	web := ns.Install(harness.App{Steps: twoPauses, Plugin: `
alb: {ingress: public, servicePort: 80, stickinessConfig: {enabled: true, durationSeconds: 3600}}
nginx: {stableIngress: office, additionalIngressAnnotations: {canary-by-cookie: beta}}`},
		harness.ALBIngressYAML("public", "web-stable", ""), harness.NGINXIngressYAML("office", "web-stable"))
	ns.Patch(harness.Ingress, "office",
		fmt.Sprintf(`metadata: {annotations: {%[1]saffinity: cookie, %[1]saffinity-mode: persistent}}`, nginxPrefix))
	canary, action := harness.CanaryIngress("web", "office"), harness.ALB("public", "web-stable")
	awaitNGINX := func(weight, behavior, cookie string) {
		t.Helper()
		ns.Await("the canary Ingress's annotations", func() error {
			live := ns.Get(harness.Ingress, canary).GetAnnotations()
			got := []string{
				live[nginxPrefix+"canary-weight"], live[nginxPrefix+"affinity-canary-behavior"], live[nginxPrefix+"canary-by-cookie"],
			}
			return harness.Equal(got, []string{weight, behavior, cookie})
		})
	}
	expectPinned := func() {
		t.Helper()
		web.AwaitPaused(1)
		ns.ExpectSplit(harness.AWS("public"), canaryAt(20))
		awaitALBStatus(ns, web, "public")
		awaitNGINX("20", "", "beta")
	}
	awaitFreed := func() {
		t.Helper()
		awaitNGINX("0", "legacy", "")
		ns.AwaitSplit(action, harness.Split{"web-stable": 100})
		ns.Await("AWS to lose the canary's target group", func() error {
			return errors.Join(ns.LoadBalancer("public").Err(), harness.Equal(ns.TargetGroupARN("public", "web-canary"), ""))
		})
	}
	awaitNGINX("0", "legacy", "beta")
	web.Release("web:v2")
	expectPinned()

	web.Abort()
	web.AwaitAborted()
	awaitFreed()
	expectIdle(t, ns, web)

	ns.Patch(harness.Ingress, canary, fmt.Sprintf(`metadata: {annotations: {%saffinity-canary-behavior: null}}`, nginxPrefix))
	ns.Patch(harness.Ingress, "public", fmt.Sprintf(`metadata: {annotations: {%sweb-stable: %q}}`, actionPrefix,
		`{"type":"forward","forwardConfig":{"targetGroups":[{"serviceName":"web-stable","servicePort":"80","weight":100},`+
			`{"serviceName":"web-canary","servicePort":"80","weight":0}]}}`))
	awaitFreed()

	web.Retry()
	expectPinned()
	expect(t, "warnings", web.Warnings(), []string{"RolloutAborted: Rollout aborted update to revision 2"})

	thaw := controller.FreezePlugin()
	expectOutput(t, ns.Operate("abort", "web"), 0, "public", canary, "gets no traffic")
	awaitFreed()
	thaw()
	web.AwaitAborted()

	web.Release("web:v3")
	expectPinned()
	web.PromoteFull()
	web.AwaitHealthy()
	ns.AwaitSplit(action, canaryAt(0))
	awaitNGINX("0", "legacy", "beta")
}
