package engine

import (
	"context"
	"time"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cluster"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/merge"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/safely"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// chore is background work for one Rollout. One chore never runs twice at
// once, and none waits for another, so a slow AWS delays no repair.
type chore struct {
	owner merge.Owner
	kind  choreKind
}

type choreKind int

const (
	describeChore choreKind = iota // refresh status.alb
	gateChore                      // wait for a gate, then wake the Rollout
	reportChore                    // update the TrafficRouted condition
)

const (
	choreTimeout = 2 * time.Minute
	// finished is what a chore returns in place of the delay until its next run.
	finished time.Duration = 0
	// retryDelay follows a chore that failed.
	retryDelay = 5 * time.Second
)

func (e *Engine) schedule(owner merge.Owner, kind choreKind, delay time.Duration) {
	e.chores.AddAfter(chore{owner, kind}, delay)
}

func (e *Engine) work(ctx context.Context) {
	for {
		c, quit := e.chores.Get()
		if quit {
			return
		}
		go func() {
			defer e.chores.Done(c)
			ctx, cancel := context.WithTimeout(ctx, choreTimeout)
			defer cancel()
			again := retryDelay
			_ = safely.Do(func() error { // Do logs a panic.
				again = e.do(ctx, c)
				return nil
			})
			if again != finished {
				e.chores.AddAfter(c, again)
			}
		}()
	}
}

func (e *Engine) do(ctx context.Context, c chore) time.Duration {
	r := e.find(c.owner)
	if r == nil {
		e.cluster.Keep(c.owner, func(traffic.Ref) bool { return false })
		return finished
	}
	switch c.kind {
	case describeChore:
		return e.describe(ctx, r)
	case gateChore:
		return e.watchGate(ctx, r)
	case reportChore:
		return e.report(ctx, r)
	}
	return finished
}

// noticed turns a change in the cluster into chores.
func (e *Engine) noticed(notice cluster.Notice) {
	for _, owner := range notice.Holders {
		if r := e.find(owner); r != nil && notice.Ref.Kind != traffic.Rollout {
			e.describeSoon(r) // The load balancer may have come.
		}
	}
}
