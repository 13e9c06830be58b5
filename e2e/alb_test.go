package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	rolloutsv1 "github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/fakeaws"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/harness"
)

const actionPrefix = "alb.ingress.kubernetes.io/actions."

func TestALBIngressesMoveTogetherAndALateOneCatchesUp(t *testing.T) {
	ns := parallel(t)
	web := ns.Install(harness.App{Steps: twoPauses, Plugin: `alb: {ingresses: [public, office], servicePort: 80}`},
		harness.ALBIngressYAML("public", "web-stable", ""), harness.ALBIngressYAML("office", "web-stable", ""))
	web.Release("web:v2")
	web.AwaitPaused(1)
	expectSplits(t, ns, []harness.Route{harness.AWS("public"), harness.AWS("office")}, canaryAt(20))

	ns.Apply(harness.ALBIngressYAML("late", "web-stable", ""))
	web.Configure(`alb: {ingresses: [public, office, late]}`)
	ns.AwaitSplit(harness.AWS("late"), canaryAt(20))
	awaitALBStatus(ns, web, "public", "office", "late")

	web.Promote()
	web.AwaitPaused(3)
	expectSplits(t, ns, []harness.Route{harness.AWS("public"), harness.AWS("office"), harness.AWS("late")}, canaryAt(60))
}

func TestALBWeighsTheRootServicesActionOnAdditionalIngressesOfAGroup(t *testing.T) {
	ns := parallel(t)
	group := "alb.ingress.kubernetes.io/group.name: " + ns.Name
	web := ns.Install(harness.App{Steps: twoPauses, Plugin: `
alb:
  ingress: public
  additionalIngresses: [office]
  rootService: root
  servicePort: 80
  stickinessConfig: {enabled: true, durationSeconds: 30}`},
		harness.ALBIngressYAML("public", "root", group), harness.ALBIngressYAML("office", "root", group))
	ns.LoadBalancer("public").Set(fakeaws.Behaviour{PageSize: 1})

	web.Release("web:v2")
	web.AwaitPaused(1)
	expectSplits(t, ns, []harness.Route{harness.ALB("public", "root"), harness.ALB("office", "root"), harness.AWS("public"),
		harness.AWS("office")}, canaryAt(20))
	awaitALBStatus(ns, web, "public", "office")
	rules := ns.LoadBalancer("office").Shown().Listeners[0].Rules
	expect(t, "rules on the shared load balancer", len(rules), 2)
	for _, rule := range rules {
		expect(t, "stickiness", rule.Action.ForwardConfig.TargetGroupStickinessConfig,
			&fakeaws.Stickiness{Enabled: true, DurationSeconds: 30})
	}
}

func TestALBActionKeepsItsStickinessUnknownKeysAndSpelling(t *testing.T) {
	t.Parallel()
	for name, action := range map[string]string{
		"camelCase": `{"type":"forward","note":{"by":"me"},"forwardConfig":{"targetGroups":[` +
			`{"serviceName":"web-stable","servicePort":"80","weight":%d,"future":true},` +
			`{"serviceName":"web-canary","servicePort":80,"weight":%d}],` +
			`"targetGroupStickinessConfig":{"enabled":true,"durationSeconds":120}}}`,
		"PascalCase": `{"Type":"forward","Note":[1,2],"ForwardConfig":{"TargetGroups":[` +
			`{"ServiceName":"web-stable","ServicePort":80,"Weight":%d},{"ServiceName":"web-canary","ServicePort":"80","Weight":%d}],` +
			`"TargetGroupStickinessConfig":{"Enabled":true,"DurationSeconds":120}}}`,
	} {
		t.Run(name, func(t *testing.T) {
			ns := parallel(t)
			at := func(weight int) string { return fmt.Sprintf(action, 100-weight, weight) }
			web := ns.Install(harness.App{Steps: twoPauses, Plugin: `alb: {ingress: web, servicePort: 80}`},
				harness.ALBIngressYAML("web", "web-stable", fmt.Sprintf("%sweb-stable: %q", actionPrefix, at(0))))
			expectAt := func(weight int) {
				t.Helper()
				var got, want any
				live := ns.Get(harness.Ingress, "web").GetAnnotations()[actionPrefix+"web-stable"]
				if err := errors.Join(json.Unmarshal([]byte(live), &got), json.Unmarshal([]byte(at(weight)), &want)); err != nil {
					t.Fatal(err)
				}
				if harness.Equal(got, want) != nil {
					t.Errorf("the action is\n%s\nwant\n%s", live, at(weight))
				}
			}
			expectAt(0)

			web.Release("web:v2")
			web.AwaitPaused(1)
			expectAt(20)
			expectIdle(t, ns, web)
			web.Abort()
			web.AwaitAborted()
			ns.ExpectSplit(harness.ALB("web", "web-stable"), harness.Split{"web-stable": 100})
			web.Retry()
			web.AwaitPaused(1)
			expectAt(20)
		})
	}
}

// refreshOften is for the tests of the timer that refreshes status.alb.
const refreshOften = "--alb-refresh-interval=1s"

func TestALBStatusFollowsRecreatedTargetGroups(t *testing.T) {
	_, ns := isolated(t, refreshOften)
	web := installExample(ns, "alb.yaml")
	expectToFollow := func() {
		awaitALBStatus(ns, web, "web")
		recreateTargetGroups(ns, "web")
		awaitALBStatus(ns, web, "web")
	}
	expectToFollow()

	web.Release("web:v2")
	web.AwaitPaused(1)
	expectToFollow()
}

func TestALBStatusFollowsTargetGroupsWithoutAWS(t *testing.T) {
	t.Parallel()
	ns := cluster.StartController(t, harness.ControllerOptions{
		PluginArgs: []string{refreshOften, "--aws-verify-target-group=false"},
	}).Namespace(t)
	web := installExample(ns, "alb.yaml")
	awaitCanaryARN := func() {
		ns.Await("the canary's ARN in the status", func() error {
			return harness.Equal(ns.Field(harness.RolloutKind, web.Name, "{.status.alb.canaryTargetGroup.arn}"),
				ns.TargetGroupARN("web", "web-canary"))
		})
	}
	ns.AwaitSplit(harness.AWS("web"), canaryAt(0))
	awaitCanaryARN()
	recreateTargetGroups(ns, "web")
	awaitCanaryARN()
	expect(t, "AWS calls", ns.LoadBalancer("web").Calls().Total(), 0)
}

func TestALBStepWaitsUntilAWSShowsItsWeight(t *testing.T) {
	t.Parallel()
	for name, trouble := range map[string]fakeaws.Behaviour{
		"behind":    {Lag: time.Hour},
		"frozen":    {Frozen: true},
		"throttled": {Throttled: true},
		"down":      {Down: true},
	} {
		t.Run(name, func(t *testing.T) {
			ns := parallel(t)
			web := installExample(ns, "alb.yaml")
			awaitALBStatus(ns, web, "web")
			lb := ns.LoadBalancer("web")
			lb.Set(trouble)

			web.Release("web:v2")
			web.Await("at an unverified weight of 20", func(ro *rolloutsv1.Rollout) bool {
				w := ro.Status.Canary.Weights
				return w.Canary.Weight == 20 && w.Verified != nil && !*w.Verified
			})
			ns.ExpectSplit(harness.ALB("web", "web-stable"), canaryAt(20))
			asked := lb.Calls().Total()
			ns.Await("the plugin to ask AWS again", func() error { return harness.Equal(lb.Calls().Total() > asked, true) })
			web.Poke()
			expect(t, "step", web.Step(), 0)

			lb.Set(fakeaws.Behaviour{})
			web.AwaitPaused(1)
			ns.ExpectSplit(harness.AWS("web"), canaryAt(20))
		})
	}
}

// recreateTargetGroups returns once AWS shows the new ones.
func recreateTargetGroups(ns *harness.Namespace, ingress string) {
	// The pause lets the refresh that follows a reconcile end, so that only the plugin's timer is left
	// to notice. Too short a pause can hide a broken timer, but cannot fail a working one.
	time.Sleep(2 * time.Second)
	old := ns.TargetGroupARN(ingress, "web-canary")
	ns.LoadBalancer(ingress).RecreateTargetGroups()
	ns.Await("new target groups", func() error { return harness.Equal(ns.TargetGroupARN(ingress, "web-canary") != old, true) })
}

// awaitALBStatus waits until status.albs and status.alb say what AWS shows, in the built-in router's shape.
func awaitALBStatus(ns *harness.Namespace, web *harness.Rollout, ingresses ...string) {
	reference := func(arn string) rolloutsv1.AwsResourceRef {
		parts := strings.Split(arn, "/")
		if len(parts) < 3 {
			return rolloutsv1.AwsResourceRef{Name: "not yet in AWS"}
		}
		name, id := parts[len(parts)-2], parts[len(parts)-1]
		return rolloutsv1.AwsResourceRef{Name: name, ARN: arn, FullName: name + "/" + id}
	}
	ns.Await("the ALB status", func() error {
		var want []rolloutsv1.ALBStatus
		for _, ingress := range ingresses {
			want = append(want, rolloutsv1.ALBStatus{
				Ingress:           ingress,
				LoadBalancer:      reference(ns.LoadBalancer(ingress).ARN),
				StableTargetGroup: reference(ns.TargetGroupARN(ingress, "web-stable")),
				CanaryTargetGroup: reference(ns.TargetGroupARN(ingress, "web-canary")),
			})
		}
		status := web.Get().Status
		return errors.Join(harness.Equal(status.ALBs, want), harness.Equal(status.ALB, &want[len(want)-1]))
	})
}
