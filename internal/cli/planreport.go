package cli

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"github.com/spf13/cobra"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/preview"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/plan"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// planReport prints stages as they are played, and remembers which objects they plan.
type planReport struct {
	out, errs io.Writer
	paint     palette
	warned    map[string]bool
	order     []traffic.Ref
	planned   map[traffic.Ref]bool
}

func newPlanReport(cmd *cobra.Command, quiet bool) *planReport {
	r := &planReport{
		out: cmd.OutOrStdout(), errs: cmd.ErrOrStderr(),
		warned: map[string]bool{}, planned: map[traffic.Ref]bool{},
	}
	if quiet {
		r.out = io.Discard
	}
	r.paint = paletteFor(r.out)
	return r
}

func (r *planReport) rollout(ro *v1alpha1.Rollout) {
	fmt.Fprintln(r.out, r.paint.bold(printable(rollout.Ref(ro).String())))
}

// refusal prints why a Rollout cannot be planned, after its place in the manifests.
func (r *planReport) refusal(err error, place string, ro traffic.Ref) {
	for _, part := range traffic.Flatten(err) {
		message := strings.TrimPrefix(part.Error(), ro.String()+": ")
		fmt.Fprintln(r.errs, paletteFor(r.errs).red("error:"), printable(place+ro.String()+": "+message))
	}
}

func (r *planReport) stage(stage preview.Stage, outcome preview.Outcome) {
	var body strings.Builder
	for _, change := range outcome.Steps {
		if !r.planned[change.Ref] {
			r.order = append(r.order, change.Ref)
		}
		r.planned[change.Ref] = true
		if r.out != io.Discard {
			r.change(&body, change)
		}
	}
	stage.Name = printable(stage.Name)
	switch {
	case outcome.Err != nil:
		fmt.Fprintln(r.out, r.paint.bold(stage.Name), "(refused)")
	case body.Len() == 0:
		fmt.Fprintln(r.out, r.paint.bold(stage.Name), "(no change)")
	default:
		fmt.Fprint(r.out, r.paint.bold(stage.Name), "\n", body.String())
	}
	r.warn(outcome.Warnings)
}

// warn prints each warning once.
func (r *planReport) warn(warnings []error) {
	for _, warning := range warnings {
		if !r.warned[warning.Error()] {
			r.warned[warning.Error()] = true
			fmt.Fprintln(r.errs, paletteFor(r.errs).yellow("warning:"), printable(warning.Error()))
		}
	}
}

func (r *planReport) change(w io.Writer, change plan.Change) {
	differences := preview.Diff(change.Kind, change.Live, change.Next)
	if len(differences) == 0 {
		return
	}
	if change.Live == nil {
		printLine(w, "  %s (new)", change)
		differences = slices.DeleteFunc(differences, func(d preview.Difference) bool {
			return d.Path[0] == "metadata" && d.Path[1] != "annotations"
		})
	} else {
		printLine(w, "  %s", change)
	}
	for _, d := range differences {
		field := printable(d.Field())
		switch {
		case d.Before == nil:
			fmt.Fprintln(w, "   ", r.paint.green("+ "+field+": "+formatValue(d.After)))
		case d.After == nil:
			fmt.Fprintln(w, "   ", r.paint.red("- "+field))
		default:
			fmt.Fprintln(w, "   ", r.paint.yellow("~ "+field+": "+formatValue(d.Before)+" -> "+formatValue(d.After)))
		}
	}
	for _, split := range change.Splits {
		printLine(w, "    = %s: %s", split.Route, split.Wanted)
	}
}

// formatValue returns text as it is, and other values as JSON. Text that is empty or has control characters is quoted.
func formatValue(value any) string {
	if text, ok := value.(string); ok && text != "" && !strings.ContainsFunc(text, unicode.IsControl) {
		return printable(text)
	}
	return printable(resource.Text(value))
}

// list returns the objects as they are after the last stage.
func (r *planReport) list(ctx context.Context, played *preview.Store) resource.Object {
	items := make([]any, len(r.order))
	for i, ref := range r.order {
		object, _ := played.Get(ctx, ref) // It has been planned, so it is at hand.
		delete(resource.Map(object, "metadata"), "managedFields")
		items[i] = object
	}
	return resource.Object{"apiVersion": "v1", "kind": "List", "items": items}
}
