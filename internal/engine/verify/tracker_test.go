package verify_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/verify"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

var (
	web       = types.NamespacedName{Namespace: "shop", Name: "web"}
	weights   = verify.Key{Rollout: web}
	promotion = verify.Key{Rollout: web, Purpose: verify.Purpose{Promotion: true, Router: "alb"}}
	errNotYet = errors.New("not yet")
)

// world is a data plane, and the listener of its checks.
type world struct {
	*verify.Tracker

	mu      sync.Mutex
	answer  traffic.Verification
	looks   []time.Time
	changes []string
	overdue int
}

func run(t *testing.T, test func(t *testing.T, w *world)) {
	synctest.Test(t, func(t *testing.T) {
		w := &world{}
		w.Tracker = verify.New(w)
		go w.Run(t.Context())
		test(t, w)
	})
}

func (w *world) CheckChanged(_ verify.Key, id verify.ID, result traffic.Verification) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.changes = append(w.changes, fmt.Sprint(id.Weight, " ", result.State))
}

func (w *world) CheckOverdue(verify.Key, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.overdue++
}

func (w *world) say(answer traffic.Verification) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.answer = answer
}

func (w *world) spec(weight int64) verify.Spec {
	look := func(_ context.Context, notBefore time.Time) traffic.Verification {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.looks = append(w.looks, notBefore)
		return w.answer
	}
	return verify.Spec{ID: verify.ID{Weight: weight}, Since: time.Now(), Verify: look, Pending: errNotYet}
}

// after waits, and then compares the changes so far.
func (w *world) after(t *testing.T, d time.Duration, want ...string) (looks []time.Time, overdue int) {
	t.Helper()
	time.Sleep(d)
	synctest.Wait()
	w.mu.Lock()
	defer w.mu.Unlock()
	if !slices.Equal(w.changes, want) {
		t.Errorf("the changes are %q, not %q", w.changes, want)
	}
	return slices.Clone(w.looks), w.overdue
}

func TestSettleCountsFromTheWrite(t *testing.T) {
	waits := map[time.Duration]time.Duration{-time.Hour: 0, -4 * time.Second: 6 * time.Second, time.Hour: 10 * time.Second}
	for since, wait := range waits {
		run(t, func(t *testing.T, w *world) {
			_, begun := w.Check(weights, verify.Spec{Since: time.Now().Add(since), Delay: 10 * time.Second})
			w.Await(t.Context(), weights)
			if time.Since(begun) != wait {
				t.Errorf("a write at %s from now is verified after %s, not %s", since, time.Since(begun), wait)
			}
		})
	}
}

func TestAPolledCheckSlowsDownWarnsAndEndsOnceVerified(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		w.say(traffic.Polled(errNotYet))
		_, begun := w.Check(weights, w.spec(20))
		early, overdue := w.after(t, 9*time.Second)
		if overdue > 0 || len(early) < 10 || early[0].Before(begun) || !early[len(early)-1].After(begun) {
			t.Errorf("after 9 s there are %d warnings, and looks with evidence from %v", overdue, early)
		}
		before, _ := w.after(t, 10*time.Minute)
		later, overdue := w.after(t, time.Minute)
		if overdue == 0 || len(later)-len(before) != 6 {
			t.Errorf("there are %d warnings, and %d looks in the eleventh minute", overdue, len(later)-len(before))
		}

		w.say(traffic.Polled(nil))
		last, _ := w.after(t, 10*time.Second, "20 verified")
		w.say(traffic.Polled(errNotYet))
		result, _ := w.Check(weights, w.spec(20))
		if looks, _ := w.after(t, time.Hour, "20 verified"); result.State != traffic.Verified || len(looks) > len(last) {
			t.Errorf("the verified check is %s, and looked %d more times", result.State, len(looks)-len(last))
		}
	})
}

func TestAWatchedCheckLooksWhenAnObjectChanges(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		w.say(traffic.Verification{State: traffic.Pending, Reason: errNotYet})
		w.Check(weights, w.spec(20))
		if looks, _ := w.after(t, 5*time.Second); len(looks) != 1 {
			t.Errorf("it looked %d times", len(looks))
		}
		w.say(traffic.Verification{State: traffic.Rejected, Reason: errNotYet})
		w.ObjectChanged(web)
		if _, overdue := w.after(t, 0, "20 rejected"); overdue != 1 {
			t.Errorf("a rejection gave %d warnings", overdue)
		}
		w.say(traffic.Verification{State: traffic.Verified})
		w.ObjectChanged(web)
		w.after(t, 0, "20 rejected", "20 verified")
	})
}

func TestALateAnswerDoesNotVerifyTheNextWeight(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		slow := w.spec(20)
		slow.Verify = func(context.Context, time.Time) traffic.Verification {
			time.Sleep(time.Second)
			return traffic.Polled(nil)
		}
		w.Check(weights, slow)
		synctest.Wait()
		w.say(traffic.Polled(errNotYet))
		w.Check(weights, w.spec(40))
		w.after(t, 5*time.Second)
		if result, _ := w.Check(weights, w.spec(40)); result.State != traffic.Pending || !errors.Is(result.Reason, errNotYet) {
			t.Errorf("weight 40 is %s: %v", result.State, result.Reason)
		}
	})
}

func TestCancelEndsOnePurposeAndForgetAll(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		settle := func(weight int64) verify.Spec {
			return verify.Spec{ID: verify.ID{Weight: weight}, Since: time.Now(), Delay: time.Second}
		}
		w.Check(weights, settle(20))
		w.Check(promotion, settle(0))
		w.Cancel(weights)
		w.after(t, time.Minute, "0 unverified")
		w.Check(weights, settle(40))
		w.Check(promotion, settle(1))
		w.Forget(web)
		w.after(t, time.Minute, "0 unverified")
	})
}

func TestAChangeDuringTheLastPollIsNotMissed(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		w.say(traffic.Polled(errNotYet))
		w.Check(weights, w.spec(20))
		synctest.Wait()
		last := w.spec(20)
		last.Verify = func(context.Context, time.Time) traffic.Verification {
			w.Check(weights, w.spec(20))
			w.say(traffic.Verification{State: traffic.Verified})
			w.ObjectChanged(web)
			return traffic.Verification{State: traffic.Pending, Reason: errNotYet}
		}
		w.Check(weights, last)
		w.after(t, time.Second, "20 verified")
	})
}

func TestAVerifierThatForgetsToAnswerVerifiesNothing(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		w.say(traffic.Verification{})
		w.Check(weights, w.spec(20))
		time.Sleep(time.Hour)
		if result, _ := w.Check(weights, w.spec(20)); result.State != traffic.Pending || result.Reason == nil {
			t.Errorf("the result is %+v", result)
		}
	})
}
