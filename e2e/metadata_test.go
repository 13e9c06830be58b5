package e2e

import (
	"cmp"
	"strings"
	"testing"

	rolloutsv1 "github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/fakelbc"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/harness"
)

const (
	albOnWeb   = `alb: {ingress: web, servicePort: 80}`
	inAutoMode = fakelbc.AutoModeAnnotation + `: "true"`
)

func TestALBStatusFillsInForALateLoadBalancerAndStaysFreshAfterAnAbortAndAPromotion(t *testing.T) {
	_, ns := isolated(t, refreshOften)
	web := ns.Install(harness.App{Steps: onePause, Plugin: albOnWeb},
		strings.Replace(harness.ALBIngressYAML("web", "web-stable", ""), "ingressClassName: alb", "ingressClassName: unserved", 1))
	web.Poke()
	expect(t, "status.alb without a load balancer", web.Get().Status.ALB, nil)
	ns.Patch(harness.Ingress, "web", `spec: {ingressClassName: alb}`)
	awaitALBStatus(ns, web, "web")

	web.Release("web:v2")
	web.AwaitPaused(1)
	web.Abort()
	web.AwaitAborted()
	recreateTargetGroups(ns, "web")
	awaitALBStatus(ns, web, "web")

	web.Retry()
	web.Promote()
	web.AwaitHealthy()
	recreateTargetGroups(ns, "web")
	awaitALBStatus(ns, web, "web")
}

func TestALBStatusSwapsPingAndPongInEveryUpdate(t *testing.T) {
	ns := parallel(t)
	web := ns.Install(harness.App{
		Steps:  onePause,
		Plugin: `alb: {ingresses: [public, office], rootService: root, servicePort: 80}`,
		Canary: `{stableService: null, canaryService: null, pingPong: {pingService: ping, pongService: pong}}`,
	}, harness.ServiceYAML("ping", "web"), harness.ServiceYAML("pong", "web"), harness.ALBIngressYAML(
		"public", "root", ""), harness.ALBIngressYAML("office", "root", ""))

	stable, canary := "ping", "pong"
	expectRoles := func(weight int) {
		t.Helper()
		ns.AwaitSplit(harness.AWS("public"), harness.Split{stable: 100 - weight, canary: weight})
		awaitTargetGroups(ns, web, stable, canary, "public", "office")
	}
	expectRoles(0)
	for _, image := range []string{"web:v2", "web:v3"} {
		web.Release(image)
		web.AwaitPaused(1)
		expectRoles(20)
		web.Promote()
		web.AwaitHealthy()
		stable, canary = canary, stable
		expectRoles(0)
	}
}

func TestALBStatusComesFromTheBindingsOfOneAPIGroupWhenTheOtherIsForbidden(t *testing.T) {
	t.Parallel()
	for forbidden, annotations := range map[string]string{
		harness.TargetGroupBinding.Group: inAutoMode, harness.AutoModeTargetGroupBinding.Group: "",
	} {
		t.Run(forbidden, func(t *testing.T) {
			t.Parallel()
			ns := cluster.StartController(t, harness.ControllerOptions{
				PluginArgs: []string{refreshOften, "--aws-verify-target-group=false"},
				Env:        []string{cluster.WithoutAPIGroup(t, forbidden)},
			}).Namespace(t)
			web := ns.Install(harness.App{Plugin: albOnWeb}, harness.ALBIngressYAML("web", "web-stable", annotations))
			awaitTargetGroups(ns, web, "web-stable", "web-canary", "web")
			recreateTargetGroups(ns, "web")
			awaitTargetGroups(ns, web, "web-stable", "web-canary", "web")

			expect(t, "AWS calls", ns.LoadBalancer("web").Calls().Total(), 0)
			expect(t, "complaints", append(ns.Log("is forbidden"), ns.Log("TargetGroupBinding")...), nil)
		})
	}
}

// awaitTargetGroups waits until status.albs gives each Ingress the target groups that AWS shows for two Services.
func awaitTargetGroups(ns *harness.Namespace, web *harness.Rollout, stable, canary string, ingresses ...string) {
	type entry struct{ ingress, stable, canary string }
	ns.Await("the target groups in the status", func() error {
		var got, want []entry
		for _, ingress := range ingresses {
			want = append(want, entry{ingress, ns.TargetGroupARN(ingress, stable), ns.TargetGroupARN(ingress, canary)})
		}
		want = append(want, want[len(want)-1]) // status.alb repeats the last.
		status := web.Get().Status
		for _, s := range append(status.ALBs, *cmp.Or(status.ALB, &rolloutsv1.ALBStatus{})) {
			if s.StableTargetGroup.ARN != "" && s.CanaryTargetGroup.ARN != "" {
				got = append(got, entry{s.Ingress, s.StableTargetGroup.ARN, s.CanaryTargetGroup.ARN})
			}
		}
		return harness.Equal(got, want)
	})
}
