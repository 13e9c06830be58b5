package cli

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/preview"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/config"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/plan"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
)

// planSummary is one Rollout's table: a row for each stage, and a column for each router.
type planSummary struct {
	ro      *v1alpha1.Rollout
	routers []string
	rows    [][]string
}

func newPlanSummary(ro *v1alpha1.Rollout, cfg config.Config) *planSummary {
	s := &planSummary{ro: ro, rows: [][]string{{"STEP"}}}
	for _, router := range cfg.Routers {
		s.routers = append(s.routers, router.Name())
		s.rows[0] = append(s.rows[0], strings.ToUpper(router.Name()))
	}
	return s
}

func (s *planSummary) add(stage preview.Stage, outcome preview.Outcome) {
	row := []string{printable(stage.Name)}
	for i, router := range s.routers {
		switch changes := outcome.ByRouter[router]; {
		case outcome.Err != nil:
			row = append(row, "refused")
		case outcome.ByRouter == nil: // The step only waits.
			row = append(row, s.rows[len(s.rows)-1][i+1])
		default:
			row = append(row, printable(s.cell(changes)))
		}
	}
	s.rows = append(s.rows, row)
}

// cell reads like "20% +beta": the share of the canary and of experiments, then the header and mirror routes.
func (s *planSummary) cell(changes []plan.Change) string {
	var parts []string
	maxWeight := rollout.MaxWeight(s.ro)
	for _, change := range changes {
		for _, split := range change.Splits {
			if !change.Kind.SelectsPods {
				parts = append(parts, fmt.Sprintf("%.4g%%", 100*float64(split.Wanted.CanaryWeight(maxWeight))/float64(maxWeight)))
			}
		}
	}
	for _, change := range changes {
		for _, route := range change.Routes {
			parts = append(parts, "+"+route)
		}
	}
	return cmp.Or(strings.Join(distinct(parts), " "), "0%")
}

func (s *planSummary) print(w io.Writer) {
	fmt.Fprintln(w, paletteFor(w).bold(printable(rollout.Ref(s.ro).String())))
	table := tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
	for _, row := range s.rows {
		fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	_ = table.Flush()
}
