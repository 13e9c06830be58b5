package lock_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/lock"
)

var web = types.NamespacedName{Namespace: "shop", Name: "web"}

func TestOnlyAHigherPriorityTakesOver(t *testing.T) {
	priorities := []lock.Priority{lock.Cleanup, lock.Reconcile, lock.Call, lock.Abort}
	for i, held := range priorities {
		for j, wanted := range priorities {
			synctest.Test(t, func(t *testing.T) {
				var locks lock.Locks
				first, _ := locks.Lock(t.Context(), web, held)
				time.AfterFunc(time.Second, first.Unlock)
				begun := time.Now()
				second, err := locks.Lock(t.Context(), web, wanted)
				if err != nil || second.Context.Err() != nil {
					t.Fatalf("priority %d after %d has no lease: %v", wanted, held, err)
				}
				if takesOver := j > i; first.Preempted() != takesOver || (time.Since(begun) == 0) != takesOver {
					t.Errorf("priority %d waited %s for %d, and preempted it: %t", wanted, time.Since(begun), held, first.Preempted())
				}
			})
		}
	}
}

func TestAPreemptedLeaseCanNeitherActNorUnlockItsSuccessor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var locks lock.Locks
		first, _ := locks.Lock(t.Context(), web, lock.Cleanup)
		second, _ := locks.Lock(t.Context(), web, lock.Call)
		for _, ctx := range []context.Context{first.Context, first.WithoutDeadline} {
			if !errors.Is(context.Cause(ctx), lock.ErrPreempted) {
				t.Errorf("a context ended with %v", context.Cause(ctx))
			}
		}
		first.IfHeld(func() { t.Error("a preempted lease acted") })
		first.Unlock()
		held := false
		second.IfHeld(func() { held = true })
		if !held {
			t.Error("the successor lost the lock")
		}
	})
}

func TestADeadlineEndsAWaitButNotALease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var locks lock.Locks
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		lease, _ := locks.Lock(ctx, web, lock.Call)
		if _, err := locks.Lock(ctx, types.NamespacedName{Namespace: "shop", Name: "api"}, lock.Cleanup); err != nil {
			t.Errorf("another Rollout had to wait: %v", err)
		}
		if _, err := locks.Lock(ctx, web, lock.Call); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("the wait ended with %v", err)
		}
		synctest.Wait()
		if lease.Context.Err() == nil || lease.WithoutDeadline.Err() != nil {
			t.Errorf("after the deadline, Context has %v and WithoutDeadline %v", lease.Context.Err(), lease.WithoutDeadline.Err())
		}
	})
}

func TestWaitersHoldTheLockOneAtATime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var locks lock.Locks
		var running sync.WaitGroup
		begun := time.Now()
		for range 10 {
			running.Go(func() {
				lease, _ := locks.Lock(t.Context(), web, lock.Call)
				defer lease.Unlock()
				time.Sleep(time.Second)
			})
		}
		running.Wait()
		if time.Since(begun) != 10*time.Second {
			t.Errorf("ten holders of a second each took %s", time.Since(begun))
		}
	})
}
