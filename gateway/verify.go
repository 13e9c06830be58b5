package gateway

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/lists"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/proxy"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// answerTime is enough for a controller that writes a route's status as soon as its watch shows the change.
const answerTime = 250 * time.Millisecond

func (r *router) Verifies() bool { return !r.disableVerification }

func (*router) AnswerTime() time.Duration { return answerTime }

// Verify reports whether every parent has accepted the current generation of each route. That shows that a controller
// has read the route, and not yet that its proxies serve it.
func (r *router) Verify(ctx context.Context, in *traffic.Intent, env traffic.Env) traffic.Verification {
	all := traffic.Verification{State: traffic.Verified}
	for _, target := range r.Targets(in.NamespacedName) {
		route, err := env.Get(ctx, target.Ref)
		if err != nil {
			return traffic.Polled(err)
		}
		all = all.And(r.verifyRoute(target.Ref, route))
	}
	return all
}

func (r *router) verifyRoute(ref traffic.Ref, route resource.Object) traffic.Verification {
	generation, statuses := resource.Int(route, "metadata", "generation"), statusesOf(route)
	for _, status := range statuses {
		if err := status.rejection(ref, generation); err != nil {
			return traffic.Verification{State: traffic.Rejected, Reason: err}
		}
	}
	parents := parentsOf(route)
	if len(parents) == 0 && len(statuses) > 0 {
		parents = []parent{statuses[0].parent} // A default Gateway has taken it.
	}
	if len(parents) == 0 {
		reason := ref.Errorf("it has no parentRefs, so no Gateway serves it").WithHint("add one")
		return traffic.Verification{State: traffic.Pending, Reason: reason, Timeout: r.timeout(false)}
	}
	result := traffic.Verification{State: traffic.Verified}
	for _, p := range parents {
		missing, answered := missingStatus(p, statuses, generation)
		isUnverifiable := func(s parentStatus) bool { return s.parent.overlaps(p) && s.acceptsWithoutGeneration() }
		if missing != "" && slices.ContainsFunc(statuses, isUnverifiable) {
			result = result.And(traffic.Verification{State: traffic.Unverified})
		} else if missing != "" && (result.Reason == nil || answered) {
			reason := ref.Errorf("%s %s", p, missing).
				WithHint("check that it exists and that its controller runs; if that never writes more, set disableVerification")
			result = traffic.Verification{State: traffic.Pending, Reason: reason, Timeout: r.timeout(answered)}
		}
	}
	return result
}

// timeout returns how long a step waits for a parent, or 0 for no limit. A parent that has answered before and is
// silent now most likely serves the old weights, so only verificationTimeout lets a step go past it.
func (r *router) timeout(answered bool) time.Duration {
	if answered {
		return r.verificationTimeout
	}
	return cmp.Or(r.verificationTimeout, defaultVerificationTimeout)
}

// missingStatus describes what a parent has yet to report, or returns "". answered is true if it has accepted some
// generation. One controller's status is enough, since that of a former controller may linger.
func missingStatus(p parent, statuses []parentStatus, generation int64) (missing string, answered bool) {
	missing = "has written no status"
	for _, status := range statuses {
		if !status.parent.overlaps(p) {
			continue
		}
		missing, answered = status.missingCondition(generation), answered || status.missingCondition(1) == ""
		if missing == "" {
			break
		}
	}
	return missing, answered
}

// acceptsWithoutGeneration reports whether a controller that is known to write no observedGeneration has accepted the
// route. Its status will never say which version it means, so a step has nothing to wait for.
func (s parentStatus) acceptsWithoutGeneration() bool {
	accepted := s.conditions["Accepted"]
	return accepted.status == "True" && accepted.generation == 0 &&
		proxy.ForGateway(s.controller).Status.Is.OmitsGeneration
}

// missingCondition describes the first awaited condition that is not True for this generation, or returns "".
func (s parentStatus) missingCondition(generation int64) string {
	writes := proxy.ForGateway(s.controller).Status.Is
	isPresent := func(name string) bool { return s.conditions[name].status != "" }
	more := lists.Filter(writes.Awaited, isPresent)
	awaited := append([]string{"Accepted", "ResolvedRefs"}, more...)
	if writes.OmitsResolvedRefs && len(more) > 0 {
		awaited = append([]string{"Accepted"}, more...)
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
