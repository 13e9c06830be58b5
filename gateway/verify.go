package gateway

import (
	"context"
	"fmt"
	"time"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// answerTime is enough for a controller that writes a route's status as soon as its watch shows the change.
const answerTime = 250 * time.Millisecond

// verifier is the router with verification on.
type verifier struct{ *router }

func (r *router) withVerification() traffic.Router {
	if r.verificationTimeout == 0 {
		return r
	}
	return verifier{r}
}

func (verifier) Verifies() bool { return true }

func (verifier) AnswerTime() time.Duration { return answerTime }

// Verify waits until every parent has accepted each route as it is now. That
// shows that a controller has read the route, and not yet that its proxies serve it.
func (v verifier) Verify(ctx context.Context, in *traffic.Intent, env traffic.Env) traffic.Verification {
	var all traffic.Verification
	for _, target := range v.Targets(in.NamespacedName) {
		route, err := env.Get(ctx, target.Ref)
		if err != nil {
			return traffic.Polled(err)
		}
		if result := verifyRoute(target.Ref, route); result.State > all.State {
			all = result
		}
	}
	if all.State == traffic.Pending {
		all.Timeout = v.verificationTimeout
	}
	return all
}

func verifyRoute(ref traffic.Ref, route resource.Object) traffic.Verification {
	generation, statuses := resource.Int(route, "metadata", "generation"), statusesOf(route)
	for _, status := range statuses {
		for _, r := range refusals {
			if err := status.refusal(ref, generation, r.condition, r.status); err != nil {
				return traffic.Verification{State: traffic.Rejected, Reason: err}
			}
		}
	}
	parents := parentsOf(route)
	if len(parents) == 0 && len(statuses) > 0 {
		parents = []parent{statuses[0].parent} // A default Gateway has taken it.
	}
	if len(parents) == 0 {
		reason := ref.Errorf("it has no parentRefs, so no Gateway serves it").WithHint("add one")
		return traffic.Verification{State: traffic.Pending, Reason: reason}
	}
	for _, p := range parents {
		if lack := lackOf(p, statuses, generation); lack != "" {
			reason := ref.Errorf("%s %s", p, lack).
				WithHint("check that it exists and that its controller runs; if that never writes more, set disableVerification")
			return traffic.Verification{State: traffic.Pending, Reason: reason}
		}
	}
	return traffic.Verification{State: traffic.Verified}
}

// lackOf says what is still missing of a parent's answer. One controller's is enough, since a former one's may linger.
func lackOf(p parent, statuses []parentStatus, generation int64) string {
	lack := "has written no status"
	for _, status := range statuses {
		if !status.parent.overlaps(p) {
			continue
		}
		lack = status.lack(generation)
		if lack == "" {
			break
		}
	}
	return lack
}

func (s parentStatus) lack(generation int64) string {
	awaited := []string{"Accepted", "ResolvedRefs"}
	if s.conditions["Programmed"].status != "" { // Kong adds it.
		awaited = append(awaited, "Programmed")
	}
	for _, name := range awaited {
		switch c := s.conditions[name]; {
		case c.status == "":
			return "has not reported " + name
		case c.generation == 0:
			return "reports " + name + " with no observedGeneration"
		case c.generation < generation:
			return fmt.Sprintf("reports %s=%s for generation %d, and the route is at %d", name, c.status, c.generation,
				generation)
		case c.status != "True":
			return fmt.Sprintf("reports %s=%s, %.80s", name, c.status, c.reason)
		}
	}
	return ""
}
