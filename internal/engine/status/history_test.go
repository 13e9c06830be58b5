package status_test

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/enginetest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/kube/kubetest"
)

// atWeight20 starts with the Rollout web at its first step, on the VirtualService web.
func atWeight20(t *testing.T, test func(t *testing.T, c *enginetest.Cluster)) {
	enginetest.Run(t, enginetest.Options{}, func(t *testing.T, c *enginetest.Cluster) {
		c.Put(enginetest.VirtualService("web", "web"))
		c.AddRollout("web", "istio: {virtualService: {name: web}}")
		c.Step("web", 20)
		kubetest.Advance(time.Minute)
		test(t, c)
	})
}

// setByHand changes the canary's weight as the field manager kubectl-edit, later than helm wrote the object.
func setByHand(c *enginetest.Cluster, weight int64) {
	c.Patch("virtualservices/web", fmt.Sprintf(`
metadata: {managedFields: [{manager: kubectl-edit, time: '2000-01-02T00:00:00Z'}, {manager: helm, time: '2000-01-01T00:00:00Z'}]}
spec: {http: [{name: main, route: [{destination: {host: web-stable}, weight: %d}, {destination: {host: web-canary}, weight: %d}]}]}`,
		100-weight, weight))
}

func moved(cause string, from, to int) string {
	return fmt.Sprintf("Updated VirtualService shop/web (%s): http route main: web-stable %d, web-canary %d -> web-stable %d, web-canary %d",
		cause, 100-from, from, 100-to, to)
}

const repairByHand = "repair, last written by kubectl-edit"

func expectLastEvent(t *testing.T, c *enginetest.Cluster, want string) {
	t.Helper()
	kubetest.Advance(10 * time.Second)
	if events := c.Events("Normal"); !strings.Contains(events[len(events)-1], want) {
		t.Errorf("the last event should have\n%s\nand they are\n%s", want, strings.Join(events, "\n"))
	}
}

func TestEachChangeHasItsOwnEventAndLogLineWithTheCause(t *testing.T) {
	atWeight20(t, func(t *testing.T, c *enginetest.Cluster) {
		for range 2 {
			setByHand(c, 90)
			kubetest.Advance(time.Minute)
		}
		c.Step("web", 40)
		c.Abort("web")
		kubetest.Advance(time.Minute)
		c.Patch("rollouts/web", "status: {abort: false, currentStepIndex: 4}")
		c.MustReconcile("web", 100)
		c.Promote("web")
		c.MustReconcile("web", 0)
		kubetest.Advance(time.Minute)

		want := []string{
			moved("step 0/4 of revision new", 0, 20), moved(repairByHand, 90, 20), moved(repairByHand, 90, 20),
			moved("step 1/4 of revision new", 20, 40), moved("abort", 40, 0),
			moved("promotion of revision new", 0, 100), moved("promotion of revision new", 100, 0),
		}
		if events := c.Events("Normal"); !slices.Equal(events, want) || len(c.Requests("patch events.*")) > 0 {
			t.Errorf("the events have merged, or are\n%s", strings.Join(events, "\n"))
		}
		if lines := regexp.MustCompile(`\[INFO\] +Updated`).FindAllString(c.Log(), -1); len(lines) != len(want) {
			t.Errorf("there are %d log lines for %d changes", len(lines), len(want))
		}
	})
}

func TestTheEventNamesEachCause(t *testing.T) {
	for want, change := range map[string]func(*enginetest.Cluster){
		moved(repairByHand, 90, 20): func(c *enginetest.Cluster) {
			c.Stop()
			setByHand(c, 90)
			c.Start()
			c.MustReconcile("web", 20)
		},
		moved("abort, last written by kubectl-edit", 90, 0): func(c *enginetest.Cluster) {
			setByHand(c, 90)
			c.Abort("web")
		},
		moved("rollback to the stable revision", 20, 0): func(c *enginetest.Cluster) {
			c.Patch("rollouts/web", "status: {currentPodHash: old}")
			_ = c.Call(c.Rollout("web"), 0)
		},
		"(cleanup): http route main: web-stable 80, web-canary 20 -> the Rollout's whole share on stable": func(c *enginetest.Cluster) {
			c.Delete("rollouts/web")
		},
		"Rolled back the increase on VirtualService shop/web (step 1/4 of revision new): http route main: " +
			"web-stable 80, web-canary 20 -> web-stable 60, web-canary 40 -> web-stable 80, web-canary 20": func(c *enginetest.Cluster) {
			c.Put(enginetest.VirtualService("second", "web"))
			c.SetBlock("web", "istio: {virtualServices: [{name: web}, {name: second}]}")
			c.Intercept("patch virtualservices/second", kubetest.Refuse)
			c.SetStep("web", 40)
			_ = c.Call(c.Rollout("web"), 40)
		},
	} {
		atWeight20(t, func(t *testing.T, c *enginetest.Cluster) {
			change(c)
			expectLastEvent(t, c, want)
		})
	}
}

func TestAFightFloodsNoEventsAndCrowdsOutNoStepOrAbort(t *testing.T) {
	atWeight20(t, func(t *testing.T, c *enginetest.Cluster) {
		const rounds = 150
		fight := func() {
			for range rounds {
				setByHand(c, 90)
				kubetest.Advance(2 * time.Second)
			}
		}
		fight()
		c.Step("web", 40)
		expectLastEvent(t, c, moved("step 1/4 of revision new", 20, 40))
		fight()
		c.Abort("web")
		expectLastEvent(t, c, moved("abort", 40, 0))
		fight()
		kubetest.Advance(time.Minute)

		events, repairs := c.Events("Normal"), 0
		for _, event := range events {
			if several := regexp.MustCompile(`the last of (\d+) such`).FindStringSubmatch(event); several != nil {
				n, _ := strconv.Atoi(several[1])
				repairs += n
			} else if strings.Contains(event, repairByHand) {
				repairs++
			}
		}
		if lines := strings.Count(c.Log(), "[INFO]"); len(events) > 35 || lines > 35 || repairs != 3*rounds {
			t.Errorf("%d events and %d log lines tell of %d of %d repairs", len(events), lines, repairs, 3*rounds)
		}
	})
}

func TestAnEventThatCannotBeStoredDelaysNoAbortAndComesLater(t *testing.T) {
	atWeight20(t, func(t *testing.T, c *enginetest.Cluster) {
		lift := c.Intercept("create events.*", kubetest.Hang)
		c.Step("web", 40)
		c.Abort("web")
		kubetest.Advance(time.Millisecond)
		if weight := c.IstioWeight("web"); weight != 0 {
			t.Errorf("the weight is %d", weight)
		}
		lift()
		kubetest.Advance(time.Minute)
		if events := c.Events("Normal"); len(events) != 3 {
			t.Errorf("the events are %q", events)
		}
	})
}

func TestAnAbortThatASecondAttemptOvertakesIsNoRepair(t *testing.T) {
	atWeight20(t, func(t *testing.T, c *enginetest.Cluster) {
		c.Intercept("patch virtualservices/web", func(_ context.Context, _ kubetest.Request, serve func() error) error {
			defer time.Sleep(5 * time.Second)
			return serve()
		})
		c.Abort("web")
		kubetest.Advance(time.Millisecond)
		c.MustReconcile("web", 0)
		expectLastEvent(t, c, moved("abort", 20, 0))
	})
}
