package emergency

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/apply"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/config"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/store"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// checkDrained returns nil only if no object sends the canary any traffic.
// shortage is why the weights were kept, if they were.
func (r *run) checkDrained(ro *store.Rollout, result apply.Result, shortage error) error {
	var errs []error
	if undrained := store.CheckDrained(rollout.MaxWeight(ro.Rollout), result.Entries...); undrained != nil {
		errs = append(errs, undrained, shortage)
	} else if shortage == nil {
		errs = append(errs, checkSubsets(result))
	}
	return traffic.Join(append(errs, r.checkHiddenObjects(ro, result), checkOtherRouters(ro.Rollout))...)
}

// checkSubsets fails if a canary subset was not pointed at stable's pods. Even at weight 0, a user's own route may send
// requests to it.
func checkSubsets(result apply.Result) error {
	for _, entry := range result.Entries {
		if entry.Kind.SelectsPods && entry.Action == apply.Skipped && !entry.Settled() {
			return entry.Errorf("its canary subset still selects the canary's pods, which the controller removes").
				WithHint("correct what the warnings name, and run this again")
		}
	}
	return nil
}

// checkHiddenObjects fails if an object that was not found or not listed may carry the canary's traffic. A typo in the
// config can hide the real object, unless that has the Rollout's entry in its record.
func (r *run) checkHiddenObjects(ro *store.Rollout, result apply.Result) error {
	ref, scanErr := rollout.Ref(ro.Rollout), r.scan().Err
	notFound := func(err error) bool { return errors.Is(err, traffic.ErrNotFound) }
	if ro.SelectErr != nil {
		scanErr = ro.SelectErr
	}
	trusted := ro.ConfigErr == nil && !slices.ContainsFunc(result.Warnings, notFound)
	if errors.Is(scanErr, traffic.ErrTransient) || scanErr != nil && !trusted {
		return ref.Errorf("objects that its config does not name may have its traffic, and not all could be listed").
			WithHint("correct what the warnings name, and run this again")
	}
	if rollout.Weights(ro.Rollout).Canary.Weight == 0 {
		return nil
	}
	if len(result.Entries) == 0 {
		return ref.Errorf("its canary had traffic, and neither its config nor a record names an object").
			WithHint("correct the config, and run this again")
	}
	for _, entry := range result.Entries {
		missing := entry.NotFound && !entry.Wrote() && !entry.Kind.SelectsPods
		sameKind := func(recorded traffic.Ref) bool { return recorded.Kind == entry.Kind }
		if !missing || slices.ContainsFunc(r.recorded(ro.Rollout), sameKind) {
			continue
		}
		remedy := "unless it was deleted, correct its name and run this again"
		if entry.Kind.InPrimaryCluster { // Without that cluster's Secret, its objects look as if they were missing.
			remedy += "; if it is in Istio's primary cluster, give --controller-namespace, as a user who may list Secrets there"
		}
		return entry.Errorf("it was not found, and no record shows where the canary's traffic is").WithHint("%s", remedy)
	}
	return nil
}

// checkOtherRouters fails while a router that only the controller can move has weight on the canary.
func checkOtherRouters(ro *v1alpha1.Rollout) error {
	routing := rollout.Routing(ro)
	others := slices.Sorted(maps.Keys(routing.Plugins))
	ours := config.LoaderFor(ro).Name
	others = slices.DeleteFunc(others, func(name string) bool { return name == ours })
	routing.Plugins, routing.ManagedRoutes, routing.MaxTrafficWeight = nil, nil, nil
	builtIn, _ := resource.Parse([]byte(resource.Text(routing)))
	others = append(others, slices.Sorted(maps.Keys(builtIn))...)

	weight := rollout.Weights(ro).Canary.Weight
	if len(others) == 0 || weight == 0 {
		return nil
	}
	names := strings.Join(others, " and ")
	return rollout.Ref(ro).Errorf("it also routes with %s, where the controller last set weight %d", names, weight).
		WithHint("only the controller moves that traffic, so make sure that it runs")
}
