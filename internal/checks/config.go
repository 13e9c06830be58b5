package checks

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// typoDistance is the most edits by which a name is taken for a misspelling.
const typoDistance = 3

// findNameTypo finds a plugin name that resembles one of UsualNames. Only plan and lint set those, since the plugin
// and doctor know which name is registered.
func findNameTypo(_ context.Context, s Subject) error {
	for _, usual := range s.UsualNames {
		for _, name := range slices.Sorted(maps.Keys(rollout.Routing(s.Rollout).Plugins)) {
			if name != usual && resembles(strings.ToLower(name), strings.ToLower(usual)) {
				return rollout.Ref(s.Rollout).Errorf("its plugin is named %.80q, and the usual name is %s", name, usual).
					WithHint("correct the name, unless argo-rollouts-config registers the plugin under it")
			}
		}
	}
	return nil
}

// resembles reports whether name is a few edits from usual, or is the product's name alone or after argoproj-labs/.
func resembles(name, usual string) bool {
	product := strings.TrimPrefix(name, "argoproj-labs/")
	return levenshtein.ComputeDistance(name, usual) <= typoDistance || usual == product+"/router"
}

func findDifferingHeaders(_ context.Context, s Subject) error {
	byMeaning := map[traffic.HeaderMeaning][]string{}
	for _, router := range s.Routers {
		if matcher, ok := router.(traffic.HeaderMatcher); ok {
			byMeaning[matcher.SeveralHeaders()] = append(byMeaning[matcher.SeveralHeaders()], router.Name())
		}
	}
	all, anyOne := byMeaning[traffic.AllHeaders], byMeaning[traffic.AnyHeader]
	if len(all) == 0 || len(anyOne) == 0 {
		return nil
	}
	var errs []error
	for _, route := range rollout.Intent(s.Rollout, 0, nil).StepRoutes {
		names := sets.New[string]()
		for _, header := range route.Headers {
			names.Insert(strings.ToLower(strings.TrimSpace(header.HeaderName)))
		}
		if len(names) > 1 {
			errs = append(errs, rollout.Ref(s.Rollout).
				Errorf("%s takes a request with all of its headers on %s, and with any one of them on %s",
					route.Step(), strings.Join(all, " and "), strings.Join(anyOne, " and ")).
				WithHint("name one header in each step, which means the same everywhere"))
		}
	}
	return errors.Join(errs...)
}
