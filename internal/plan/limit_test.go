package plan_test

import (
	"fmt"
	"testing"
)

func TestEveryRouterKeepsToTheIncreaseLimit(t *testing.T) {
	for _, most := range []int64{10, 100, 500} {
		for _, c := range []struct{ weight, limit, want int64 }{{90, 70, 70}, {90, 30, 60}, {90, 0, 60}, {20, 0, 20}, {80, 100, 80}} {
			t.Run(fmt.Sprint(c, " of ", most), func(t *testing.T) {
				w := atWeight60(t)
				planner := w.Planner(t, w.Rollouts[0])
				planner.Intent.Max, planner.Intent.Weight, planner.Intent.IncreaseLimit = most, c.weight*most/100, new(c.limit*most/100)
				changes, _, errs := w.Apply(t, planner)
				if len(errs) > 0 || len(changes) != 4 {
					t.Fatalf("planned %d objects: %v", len(changes), errs)
				}
				for _, change := range changes {
					split := change.Splits[0]
					if got := split.Wanted.CanaryWeight(100); !change.Kind.SelectsPods && (got != c.want || c.want == 60 && !split.Settled()) {
						t.Errorf("%s went from %s to %s", change, split.Live, split.Wanted)
					}
				}
				if w.mustApply(planner) {
					t.Error("a second plan changed something")
				}
			})
		}
	}
}

func TestLiveRoutesNamesTheRoutesThatAnObjectStillHas(t *testing.T) {
	for name, c := range map[string]struct {
		damage func(w *damaged)
		want   string
	}{
		"all there":        {func(*damaged) {}, "[beta] [beta shadow] [beta]"},
		"without a record": {(*damaged).stripRecords, "[beta] [beta shadow] [beta]"},
		"partly removed": {
			func(w *damaged) {
				w.edit(albIngress, `"name":"beta"`, `"name":"other"`)
				w.edit(mesh, `"name":"beta"`, `"name":"other"`)
				w.edit(nginxCanary, "canary-by-header", "other")
			},
			"[] [shadow] []",
		},
	} {
		w := atWeight60(t)
		c.damage(w)
		changes, _, _ := w.Reconcile(t, w.Rollouts[0])
		routes := map[string][]string{}
		for _, change := range changes {
			routes[change.String()] = change.LiveRoutes
		}
		if got := fmt.Sprint(routes[albIngress], routes[mesh], routes[nginxCanary]); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
