package status_test

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/enginetest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/kube/kubetest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/istio"
)

// confirming is a router whose data plane has every weight as soon as it is asked.
type confirming struct{ traffic.Router }

func (confirming) Verifies() bool { return true }

func (confirming) Verify(context.Context, *traffic.Intent, traffic.Env) traffic.Verification {
	return traffic.Polled(nil)
}

// run starts with a Rollout whose block has these settings. With any, its router verifies.
func run(t *testing.T, settings string, test func(t *testing.T, c *enginetest.Cluster)) {
	router := istio.Definition()
	if construct := router.New; settings != "" {
		router.New = func(block reflect.Value) (traffic.Router, error) {
			plain, err := construct(block)
			return confirming{plain}, err
		}
	}
	enginetest.Run(t, enginetest.Options{Routers: []traffic.Definition{router}}, func(t *testing.T, c *enginetest.Cluster) {
		c.Put(enginetest.VirtualService("web", "web"))
		c.AddRollout("web", "istio: {virtualService: {name: web}}, "+settings)
		test(t, c)
	})
}

// want compares the beginning of a text such as "True Verified: Weight 20 is in effect".
func want(t *testing.T, c *enginetest.Cluster, prefix string) {
	t.Helper()
	kubetest.Advance(100 * time.Millisecond) // The write may have met a conflict with the controller's.
	condition := c.Condition("web")
	if got := fmt.Sprintf("%s %s: %s", condition.Status, condition.Reason, condition.Message); !strings.HasPrefix(got, prefix) {
		t.Errorf("the condition is %q, not %q", got, prefix)
	}
}

func verified(c *enginetest.Cluster) string {
	return resource.Text(rollout.Weights(c.Rollout("web")).Verified)
}

func TestTheConditionFollowsEachStepAndTheAbort(t *testing.T) {
	run(t, "settle: 10s", func(t *testing.T, c *enginetest.Cluster) {
		for _, weight := range []int32{20, 60} {
			c.Step("web", weight)
			want(t, c, fmt.Sprintf("Unknown Verifying: Weight %d", weight))
			kubetest.Advance(11 * time.Second)
			want(t, c, fmt.Sprintf("True Verified: Weight %d is in effect", weight))
			if verdict := c.MustReconcile("web", weight); verdict != engine.Verified || verified(c) != "true" {
				t.Errorf("weight %d is %s, and the status has verified: %s", weight, verdict, verified(c))
			}
		}
		c.Abort("web")
		c.MustReconcile("web", 0)
		kubetest.Advance(time.Second)
		want(t, c, "True Routed")
	})
}

func TestSettleAloneVerifiesNothingAndLetsTheStepGoOn(t *testing.T) {
	run(t, "", func(t *testing.T, c *enginetest.Cluster) {
		c.SetBlock("web", "istio: {virtualService: {name: web}}, settle: 10s")
		if verdict := c.Step("web", 20); verdict != engine.NotVerified {
			t.Errorf("before settle has passed, the weight is %s", verdict)
		}
		kubetest.Advance(11 * time.Second)
		want(t, c, "True Routed")
		if verdict := c.MustReconcile("web", 20); verdict != engine.NoOpinion || verified(c) != "null" {
			t.Errorf("the weight is %s, and the status has verified: %s", verdict, verified(c))
		}
	})
}

func TestVerifiedDoesNotStayFalseAfterAPromotion(t *testing.T) {
	run(t, "settle: 10s", func(t *testing.T, c *enginetest.Cluster) {
		c.Step("web", 80)
		c.Promote("web")
		for range 2 {
			kubetest.Advance(time.Minute)
			_, _ = c.Reconcile("web", 0) // The controller's patch leaves the old value of verified.
		}
		kubetest.Advance(time.Minute)
		want(t, c, "True Routed")
		if verified(c) == "false" {
			t.Error("the status still has verified: false")
		}
	})
}

func TestVerifiedTurnsFalseAsSoonAsRoutingFails(t *testing.T) {
	run(t, "settle: 10s", func(t *testing.T, c *enginetest.Cluster) {
		c.Step("web", 20)
		kubetest.Advance(11 * time.Second)
		c.MustReconcile("web", 20)
		c.Intercept("patch virtualservices/web", kubetest.Refuse)
		c.SetIstioWeight("web", 0)
		synctest.Wait()
		if _, err := c.Reconcile("web", 20); err == nil {
			t.Fatal("the refused repair did not fail the reconcile")
		}
		kubetest.Advance(time.Second)
		if verified(c) != "false" {
			t.Errorf("the status has verified: %s", verified(c))
		}
	})
}

func TestAnOrdinaryUpdateWritesNoStatus(t *testing.T) {
	run(t, "", func(t *testing.T, c *enginetest.Cluster) {
		for _, weight := range []int32{20, 40, 80} {
			c.Step("web", weight)
			kubetest.Advance(time.Minute)
		}
		c.Promote("web")
		c.MustReconcile("web", 0)
		kubetest.Advance(10 * time.Minute)
		if writes := c.Requests("patch rollouts/.*"); len(writes) > 0 {
			t.Errorf("it sent %q", writes)
		}
	})
}

func TestOnlyAFailureThatLastsReachesTheCondition(t *testing.T) {
	run(t, "", func(t *testing.T, c *enginetest.Cluster) {
		c.Intercept("patch virtualservices/web", kubetest.Once(kubetest.Fail))
		_, _ = c.Reconcile("web", 20)
		kubetest.Advance(time.Second)
		c.MustReconcile("web", 20)
		kubetest.Advance(time.Minute)
		if writes := c.Requests("patch rollouts/.*"); len(writes) > 0 {
			t.Errorf("a passing failure led to %q", writes)
		}

		remove := c.Intercept("patch virtualservices/web", kubetest.Refuse)
		_, _ = c.Reconcile("web", 40)
		kubetest.Advance(6 * time.Second)
		want(t, c, "False RoutingFailed: VirtualService shop/web")
		remove()
		c.Step("web", 40)
		want(t, c, "True Routed")
	})
}

func TestAnErrorWhoseTextKeepsChangingIsWrittenOnceAMinute(t *testing.T) {
	run(t, "", func(t *testing.T, c *enginetest.Cluster) {
		c.Intercept("patch virtualservices/web", func(context.Context, kubetest.Request, func() error) error {
			return fmt.Errorf("it broke at %s", time.Now())
		})
		for range 60 {
			_, _ = c.Reconcile("web", 20)
			kubetest.Advance(2 * time.Second)
		}
		if writes := len(c.Requests("patch rollouts/.*")); writes != 2 {
			t.Errorf("two minutes brought %d writes", writes)
		}
	})
}

func TestAConditionThatTheControllerOverwroteReturnsEverMoreSlowly(t *testing.T) {
	run(t, "settle: 1s", func(t *testing.T, c *enginetest.Cluster) {
		c.Step("web", 20)
		kubetest.Advance(time.Minute)
		c.Patch("rollouts/web", "status: {conditions: []}")
		kubetest.Advance(time.Second)
		want(t, c, "True Verified")

		c.ClearRequests()
		c.Intercept("patch rollouts/web/status", func(_ context.Context, _ kubetest.Request, serve func() error) error {
			defer c.Patch("rollouts/web", "status: {conditions: []}")
			time.Sleep(10 * time.Millisecond)
			return serve()
		})
		c.Patch("rollouts/web", "status: {conditions: []}")
		kubetest.Advance(time.Minute)
		if writes := len(c.Requests("patch rollouts/.*")); writes < 2 || writes > 12 {
			t.Errorf("a minute of overwriting brought %d writes", writes)
		}
	})
}

func TestAWarningIsNotRepeatedForFiveMinutes(t *testing.T) {
	run(t, "", func(t *testing.T, c *enginetest.Cluster) {
		c.Step("web", 20)
		for range 8 {
			c.Engine.Warn(c.Rollout("web"), errors.Join(errors.New("one"), errors.New("two")))
			kubetest.Advance(time.Minute)
		}
		if warnings := c.Events("Warning"); !slices.Equal(warnings, []string{"one", "two", "one", "two"}) {
			t.Errorf("the warnings of eight minutes are %q", warnings)
		}
	})
}

func TestAFindingAboutTheRolloutIsOneWarningForAWholeUpdate(t *testing.T) {
	run(t, "", func(t *testing.T, c *enginetest.Cluster) {
		c.Put("{apiVersion: v1, kind: Service, metadata: {name: web-canary}, spec: {ports: [{port: 80, targetPort: 81}]}}")
		for _, weight := range []int32{20, 40} {
			c.Step("web", weight)
			kubetest.Advance(10 * time.Minute)
		}
		if warnings := c.Events("Warning"); len(warnings) != 1 || !strings.HasSuffix(warnings[0], "[service-ports-differ]") {
			t.Errorf("the warnings are %q", warnings)
		}
	})
}
