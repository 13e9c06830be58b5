package e2e

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"testing"

	rolloutsv1 "github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	networkingv1 "k8s.io/api/networking/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/fakeaws"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/fakelbc"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/harness"
)

func TestNothingIsPromotedWhileAWSIsBehindThrottledOrDownAndAnAbortGetsThrough(t *testing.T) {
	t.Parallel()
	for name, trouble := range map[string]fakeaws.Behaviour{
		"behind": {Frozen: true}, "throttled": {Throttled: true}, "down": {Down: true},
	} {
		t.Run(name, func(t *testing.T) {
			ns := parallel(t)
			web := pausedOnALB(ns, harness.App{Steps: onePause})
			stable := web.Get().Status.StableRS
			ns.LoadBalancer("web").Set(trouble)

			web.Promote()
			expectUnverified(t, ns, web, 100, 2)
			expect(t, "stable revision", web.Get().Status.StableRS, stable)

			web.Abort()
			web.AwaitAborted()
			ns.ExpectSplit(webAction, canaryAt(0))
		})
	}
}

func TestOtherRulesOnTheLoadBalancerNeitherBlockNorSatisfyVerification(t *testing.T) {
	ns := parallel(t)
	group := "alb.ingress.kubernetes.io/group.name: " + ns.Name + "\n"
	// The other team has Services of the same names and, with two for each Ingress, over 20 target groups.
	team := cluster.Namespace(t)
	team.Apply(harness.ServiceYAML("web-stable", "web"), harness.ServiceYAML("web-canary", "web"))
	for name := range strings.FieldsSeq("web a b c d e f g h i j") {
		team.Apply(harness.ALBIngressYAML(name, "web-stable",
			group+"alb.ingress.kubernetes.io/group.order: '1'\n"+weightedAction("web-stable", 20)))
	}
	web := ns.Install(harness.App{Plugin: albOnWeb, Routing: betaRoute,
		Steps: `[{setWeight: 60}, ` + betaStep + `, {pause: {}}, {setWeight: 20}, {pause: {}}, {setWeight: 100}, {pause: {}}]`,
	}, harness.ALBIngressYAML("web", "web-stable", group+weightedAction("preview", 20)))
	ns.Patch(harness.Ingress, "web", `[{op: add, path: /spec/rules/-, value: {host: preview.example.com, http: {paths: [
  {path: /, pathType: Prefix, backend: {service: {name: preview, port: {name: use-annotation}}}}]}}}]`)
	lb := ns.LoadBalancer("web")

	web.Release("web:v2")
	web.AwaitPaused(2)
	ns.Await("eleven rules of the other team, and our main, header and preview rules", func() error {
		return harness.Equal([]int{len(lb.Shown().Listeners[0].Rules), len(lb.Shown().TargetGroups)}, []int{14, 24})
	})
	ns.ExpectSplit(harness.AWS("web"), canaryAt(60))
	awaitALBStatus(ns, web, "web")

	// The preview rule and the other team's already show 20, and the header rule sends everything to the canary.
	for _, next := range []struct{ weight, step int }{{20, 3}, {100, 5}} {
		lb.Set(fakeaws.Behaviour{Frozen: true})
		web.Promote()
		expectUnverified(t, ns, web, next.weight, next.step)
		lb.Set(fakeaws.Behaviour{})
		web.AwaitPaused(next.step + 1)
		ns.ExpectSplit(harness.AWS("web"), canaryAt(next.weight))
	}
}

func TestVerificationFindsItsLoadBalancerWithNoRegionSet(t *testing.T) {
	t.Parallel()
	controller := cluster.StartController(t, harness.ControllerOptions{Env: []string{"AWS_REGION="}})
	in := func(region string) string { return fakelbc.RegionAnnotation + ": " + region + "\n" }
	for i := range 450 {
		other := cluster.AWS.LoadBalancerOf(fakeaws.Spec{Name: fmt.Sprint("other", i), Region: "eu-west-1"})
		expect(t, "deploying another load balancer", other.Deploy(&fakeaws.Config{}), nil)
	}
	const frontNLB = `alb.ingress.kubernetes.io/enable-frontend-nlb: "true"`
	named := "alb.ingress.kubernetes.io/load-balancer-name: Shop" + rand.Text()[:8]

	for name, site := range map[string]struct {
		annotations, arn string
		nlbFirst         bool
	}{
		// The host name is in lower case, so only a list of the whole region has this one, on its second page.
		"among hundreds":                     {annotations: in("eu-west-1") + named, arn: "arn:aws:"},
		"in China behind an NLB":             {annotations: in("cn-north-1") + frontNLB, arn: "arn:aws-cn:"},
		"behind an NLB that is listed first": {annotations: in("ap-southeast-2") + frontNLB, arn: "arn:aws:", nlbFirst: true},
		"in GovCloud on Auto Mode":           {annotations: in("us-gov-west-1") + inAutoMode, arn: "arn:aws-us-gov:"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ns := controller.Namespace(t)
			web := ns.Install(harness.App{Steps: onePause, Plugin: albOnWeb}, harness.ALBIngressYAML("web", "web-stable", site.annotations))
			awaitALBStatus(ns, web, "web")
			if arn := web.Get().Status.ALB.LoadBalancer.ARN; !strings.HasPrefix(arn, site.arn) {
				t.Errorf("the load balancer is %s, want one in %s", arn, site.arn)
			}
			if site.nlbFirst {
				reverseAddresses(t, ns, "web")
			}

			lb := ns.LoadBalancer("web")
			lb.Set(fakeaws.Behaviour{Frozen: true})
			web.Release("web:v2")
			expectUnverified(t, ns, web, 20, 0)
			lb.Set(fakeaws.Behaviour{})
			web.Promote()
			web.AwaitHealthy()
			ns.AwaitSplit(harness.AWS("web"), canaryAt(0))
			expect(t, "actions of the IAM policy that a whole update does not need", cluster.PluginRole.Unused(), nil)
		})
	}
}

var webAction = harness.ALB("web", "web-stable")

// weightedAction is the annotation of an action that gives web-canary a weight, and web-stable the rest.
func weightedAction(name string, weight int) string {
	return fmt.Sprintf(`%s%s: '{"type":"forward","forwardConfig":{"targetGroups":[`+
		`{"serviceName":"web-stable","servicePort":"80","weight":%d},{"serviceName":"web-canary","servicePort":"80","weight":%d}]}}'`,
		actionPrefix, name, 100-weight, weight)
}

// pausedOnALB installs an App behind the ALB Ingress web, and takes a second revision to the pause at step 1.
func pausedOnALB(ns *harness.Namespace, app harness.App) *harness.Rollout {
	app.Plugin = albOnWeb
	web := ns.Install(app, harness.ALBIngressYAML("web", "web-stable", ""))
	web.Release("web:v2")
	web.AwaitPaused(1)
	awaitALBStatus(ns, web, "web")
	return web
}

// expectUnverified checks that a weight is written, and that its step stays although AWS has been asked since.
func expectUnverified(t *testing.T, ns *harness.Namespace, web *harness.Rollout, weight, step int) {
	t.Helper()
	ns.AwaitSplit(webAction, canaryAt(weight))
	awaitAnswer(ns, "DescribeRules")
	web.Poke()
	status := web.Get().Status
	expect(t, "step", web.Step(), step)
	expect(t, "pauses", len(status.PauseConditions), 0)
	expect(t, "phase", status.Phase, rolloutsv1.RolloutPhaseProgressing)
}

// awaitAnswer returns once the plugin has had the answer to a new call about the Ingress web, as a second call shows.
func awaitAnswer(ns *harness.Namespace, action string) {
	lb := ns.LoadBalancer("web")
	before := lb.Calls()[action]
	ns.Await("two more calls of "+action, func() error { return harness.Equal(min(lb.Calls()[action]-before, 2), 2) })
}

func reverseAddresses(t *testing.T, ns *harness.Namespace, ingress string) {
	t.Helper()
	var ing networkingv1.Ingress
	expect(t, "reading the Ingress", cluster.Client.Get(t.Context(), client.ObjectKey{Namespace: ns.Name, Name: ingress}, &ing), nil)
	patch := client.MergeFrom(ing.DeepCopy())
	expect(t, "addresses", len(ing.Status.LoadBalancer.Ingress), 2)
	slices.Reverse(ing.Status.LoadBalancer.Ingress)
	expect(t, "writing its status", cluster.Client.Status().Patch(t.Context(), &ing, patch), nil)
}
