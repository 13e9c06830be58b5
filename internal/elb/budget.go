package elb

import (
	"context"
	"time"

	"golang.org/x/time/rate"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// sparePoll is how often a waiting refresh checks whether the rate limit has room for it.
const sparePoll = 100 * time.Millisecond

// budget shares one rate limit. Verification may use all of it, and refreshes only what that leaves.
type budget struct {
	calls *rate.Limiter
	// refreshes pace the snapshots of each lower priority, which take up to two calls.
	refreshes map[traffic.Priority]*rate.Limiter
}

func newBudget(qps float64) *budget {
	limiter := func(share, seconds float64) *rate.Limiter {
		return rate.NewLimiter(rate.Limit(qps*share), max(1, int(qps*seconds)))
	}
	return &budget{
		calls:     limiter(1, 4),
		refreshes: map[traffic.Priority]*rate.Limiter{traffic.Refresh: limiter(0.4, 1), traffic.IdleRefresh: limiter(0.2, 1)},
	}
}

// awaitSpare returns once a refresh may begin, or is no longer needed. Half of the burst is kept for verification.
func (b *budget) awaitSpare(ctx context.Context, priority traffic.Priority, needless func() bool) error {
	for !needless() {
		if b.calls.Tokens() >= float64(b.calls.Burst())/2 && b.refreshes[priority].Allow() {
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(sparePoll):
		}
	}
	return nil
}
