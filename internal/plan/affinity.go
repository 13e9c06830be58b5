package plan

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/affinity"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/merge"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/record"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// Each earlier weight takes a rule, so only the latest are remembered. At most maxOtherWeights of them are weights that
// no step names, such as those that followed the canary's pods. A visitor with an older cookie is drawn again.
const (
	maxEarlierWeights = 50
	maxOtherWeights   = 3
)

// wantsAffinity reports whether the Rollout has sessionAffinity, and an update that gives the canary weight.
func (p Planner) wantsAffinity() bool {
	return p.Cookie != nil && p.Intent.Revision != "" && !p.Intent.Promoted && !p.Intent.Aborting && p.Intent.Weight > 0
}

// addRoutesAndAffinity adds the routes of the steps, and after them the cookie rules. It returns all the routes that
// it has asked the router for.
func (p Planner) addRoutesAndAffinity(
	ctx context.Context, target Target, d *draft, obj traffic.Object, routes []traffic.ManagedRoute, read traffic.Reader,
) (all []traffic.ManagedRoute, err error) {
	weight := p.servedWeight(d.Splits)
	bothHaveWeight := weight > 0 && weight < p.Intent.Max
	if !p.wantsAffinity() || !target.Kind.HasSessionAffinity() || !bothHaveWeight {
		return routes, p.addRoutes(ctx, target, d, obj, routes, read)
	}
	// An HTTPRoute holds only 16 rules. An update must not stop halfway for that, so the oldest weights are forgotten.
	var noRoom error
	for earlier := p.earlierWeights(d, weight); ; earlier = earlier[1:] {
		split := &affinity.Split{
			Cookie: *p.Cookie, Revision: p.Intent.Revision, Weight: weight, Max: p.Intent.Max,
			Earlier: slices.Sorted(slices.Values(earlier)),
		}
		all = append(slices.Clip(routes), traffic.ManagedRoute{Name: traffic.AffinityRoute, Affinity: split})
		err = p.addRoutes(ctx, target, d, obj, all, read)
		switch {
		case errors.Is(err, traffic.ErrNoRoom) && len(earlier) > 0:
			noRoom = cmp.Or(noRoom, err)
			continue
		case err != nil:
			_ = p.addRoutes(ctx, target, d, obj, routes, read) // A decrease keeps the steps' routes if it can.
			return all, err
		case slices.Contains(d.Routes, traffic.AffinityRoute):
			d.entry.Affinity = record.Affinity{
				Cookie: p.Cookie.Identity(), Revision: split.Revision, Weights: append(earlier, weight),
			}
		}
		if full, ok := errors.AsType[*traffic.ObjectError](noRoom); ok {
			d.Warnings = append(d.Warnings, full.Ref.
				Errorf("%w, so visitors who were last seen at its oldest weights are drawn again", full.Cause).
				WithHint("%s", full.Remedy))
		}
		return all, nil
	}
}

// servedWeight returns the intent's weight, or less where IncreaseLimit keeps a route below it. Cookie rules must not
// give the canary more than the weights do.
func (p Planner) servedWeight(splits []traffic.Split) int64 {
	weight, limit := p.Intent.Weight, p.Intent.IncreaseLimit
	if limit == nil || *limit >= weight {
		return weight
	}
	for _, split := range splits {
		weight = min(weight, split.Wanted.WithoutExperiments().CanaryWeight(p.Intent.Max))
	}
	return weight
}

// earlierWeights returns the other weights that the object has served in this update, oldest first. If the record has
// none, it returns those of the steps so far.
func (p Planner) earlierWeights(d *draft, weight int64) []int64 {
	in, others := p.Intent, maxOtherWeights
	served := in.EarlierWeights
	if stored, _ := d.stored.Entry(in.Owner()); stored.Affinity.Revision == in.Revision {
		served = stored.Affinity.Weights
	}
	var earlier []int64
	for _, was := range slices.Backward(served) {
		setNoCookie := was <= 0 || was >= in.Max
		switch {
		case setNoCookie || was == weight || slices.Contains(earlier, was):
		case slices.Contains(in.EarlierWeights, was):
			earlier = append(earlier, was)
		case others > 0:
			earlier = append(earlier, was)
			others--
		}
	}
	earlier = earlier[:min(len(earlier), maxEarlierWeights)]
	slices.Reverse(earlier)
	return earlier
}

// dropCookies takes the recorded cookie out of the user's own routes. It finds the header by its value, since the user
// may have put another header in that place.
func (d *draft) dropCookies() error {
	recorded := d.entry.Affinity
	d.entry.Affinity = record.Affinity{}
	if recorded.Revision == "" || !d.Kind.HasSessionAffinity() {
		return nil
	}
	var desired traffic.Desired
	d.Kind.DropCookies(&desired.Want, d.doc, func(setCookie string) bool {
		return affinity.IsOf(setCookie, recorded.Cookie, recorded.Revision)
	})
	return d.merge(new(merge.Base), &desired, d.Kind.Routes)
}

// checkAffinity fails if sessionAffinity is wanted and no object of the Rollout can have cookie rules.
func (p Planner) checkAffinity() error {
	capable := func(target Target) bool { return target.Kind.HasSessionAffinity() }
	if !p.wantsAffinity() || slices.ContainsFunc(p.Targets(), capable) {
		return nil
	}
	return p.Intent.Rollout().Errorf("none of its routes can match a cookie, so %s has no effect", traffic.AffinityRoute).
		WithHint("route through an HTTPRoute, or remove the key")
}
