package nginx

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/ingress"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/merge"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// Drain does an abort's work on the canary Ingress alone, so it succeeds even if the stable Ingress is gone. It never
// writes a canary Ingress that is someone else's.
func (r *router) Drain(
	ctx context.Context, in *traffic.Intent, obj traffic.Object, read traffic.Reader,
) (traffic.Desired, error) {
	var desired traffic.Desired
	if err := r.adopt(new(merge.Want), in, obj); err != nil {
		return desired, r.checkForeign(in, obj, err)
	}
	annotations := desired.Want.In("metadata", "annotations")
	if !obj.Recorded {
		// Without a record a step's header rule looks like any other, so only the config's may stay.
		for _, name := range []string{byHeader, byHeaderValue, byHeaderPattern} {
			rule := annotations.In(r.prefix + name).Drop()
			if value, static := r.annotations[r.prefix+name]; static {
				rule.Set(value).Own()
			}
		}
	}
	ref := r.stableOf(in, obj.Name)
	stable, _ := read.Get(ctx, ref) // If that fails, the record still shows whether there was affinity.
	for _, prefix := range r.prefixes(obj) {
		live := liveSplit(obj, prefix)
		lowered := live.atMost(in)
		if lowered != live {
			annotations.In(prefix + "canary-weight").Set(strconv.FormatInt(lowered.canary, 10)).Restore("0")
			desired.Direction = traffic.Decrease
		}
		if wasSticky(obj, prefix) || prefix == r.prefix && r.isSticky(ctx, in, stable, read) {
			endAffinity(&desired, in, obj, prefix)
		}
		if lowered.canary == 0 {
			r.dropStaticRules(&desired, obj, prefix)
		}
		split := traffic.Split{Route: "paths of " + ref.Name, Live: live.describe(in), Wanted: lowered.describe(in)}
		desired.Splits = append(desired.Splits, split)
	}
	return desired, nil
}

// prefixes lists the config's annotation prefix, and any other under which the record has a weight.
func (r *router) prefixes(obj traffic.Object) []string {
	prefixes := []string{r.prefix}
	for _, key := range slices.Sorted(maps.Keys(obj.Entry.Fields.In("metadata", "annotations"))) {
		if prefix, ok := strings.CutSuffix(key, "canary-weight"); ok && prefix != r.prefix {
			prefixes = append(prefixes, prefix)
		}
	}
	return prefixes
}

// checkForeign returns refusal if someone else's canary Ingress gives the canary Service more than the intent's weight.
func (r *router) checkForeign(in *traffic.Intent, obj traffic.Object, refusal error) error {
	live := liveSplit(obj, r.prefix)
	toCanary := func(path ingress.Path) bool { return path.Service == in.Services.Canary }
	if live.atMost(in) != live && ingress.HasPath(obj.Doc, toCanary) {
		return refusal
	}
	return nil
}

func liveSplit(obj traffic.Object, prefix string) split {
	return readSplit(func(name string) string { return resource.Annotation(obj.Doc, prefix+name) })
}

// atMost lowers the canary's weight to the intent's.
func (s split) atMost(in *traffic.Intent) split {
	s.canary = min(s.canary, s.total*in.Weight/in.Max)
	return s
}
