package routertest

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/checks"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/config"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/plan"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// CheckCase is a variation of a clean manifest, and the findings that it should have.
type CheckCase struct {
	// Edits are pairs of a text and its replacement. More holds further documents.
	Edits []string
	More  string
	// Forbidden is a kind that may not be read.
	Forbidden string
	// Want lists the findings, as in "refusal [some-id] warning [other-id]".
	Want string
}

// RunChecks checks the findings of each case. It also checks that ignoreChecks silences them, and that none of them
// stops an abort or a decrease.
func RunChecks(t *testing.T, clean string, cases map[string]CheckCase) {
	cases["the clean manifest"] = CheckCase{}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			text := clean
			for edit := range slices.Chunk(c.Edits, 2) {
				if !strings.Contains(text, edit[0]) {
					t.Fatalf("the manifest has no %q", edit[0])
				}
				text = strings.Replace(text, edit[0], edit[1], 1)
			}
			if c.More != "" {
				text += "\n---\n" + c.More
			}
			w := Parse(t, text)
			w.Forbidden = c.Forbidden
			planner := w.Planner(t, w.Rollouts[0])
			_, warnings, errs := w.Fork().Apply(t, planner)
			subject := checks.Subject{Rollout: w.Rollouts[0], Routers: planner.Routers, Reader: w}
			warnings = append(warnings, checks.Run(t.Context(), subject, nil)...)
			var got []string
			for severity, found := range [][]error{warnings, errs} {
				for _, err := range found {
					finding, ok := errors.AsType[*traffic.Finding](err)
					if !ok {
						t.Fatalf("this is no check's finding: %v", err)
					}
					got = append(got, fmt.Sprintf("%s [%s]", traffic.Severity(severity), finding.ID))
				}
			}
			if strings.Join(slices.Compact(slices.Sorted(slices.Values(got))), " ") != c.Want {
				t.Errorf("want %q, got the errors %q and the warnings %q", c.Want, errs, warnings)
			}
			w.checkIgnoredAndDecreased(t, planner)
		})
	}
}

func (w *World) checkIgnoredAndDecreased(t *testing.T, planner plan.Planner) {
	ignoring := planner
	ignoring.IgnoreChecks = config.Loader{}.CheckIDs()
	if _, warnings, errs := w.Apply(t, ignoring); len(warnings)+len(errs) > 0 {
		t.Fatalf("with every check ignored, got the errors %q and the warnings %q", errs, warnings)
	}
	w.Fork().Abort(t, w.Rollouts[0])
	lower := *planner.Intent
	lower.Weight /= 2
	planner.Intent = &lower
	if _, _, errs := w.Apply(t, planner); len(errs) > 0 {
		t.Errorf("a decrease is refused: %q", errs)
	}
}
