package lint

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/render"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// Severity says whether a finding fails the run.
type Severity string

// The severities.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
)

// Finding is one thing to correct.
type Finding struct {
	File string `json:"file"`
	Line int    `json:"line"`
	// Application is the kind, namespace and name of the Application, HelmRelease or Kustomization, if there is one.
	Application string `json:"application,omitempty"`
	// Environment is the cluster, the overlay, or the chart and its values, where the same files serve several.
	Environment string `json:"environment,omitempty"`
	// Rollout is namespace/name. It is empty for a finding about a whole file.
	Rollout  string   `json:"rollout,omitempty"`
	Check    string   `json:"check"`
	Severity Severity `json:"severity"`
	Message  string   `json:"message"`
	Remedy   string   `json:"remedy"`
}

// PassedOver is something that was not checked, such as a third party's remote chart.
type PassedOver struct {
	File        string `json:"file"`
	Line        int    `json:"line"`
	Application string `json:"application,omitempty"`
	Message     string `json:"message"`
}

// Report is the result of a run.
type Report struct {
	Findings []Finding `json:"findings"`
	// PassedOver is what cannot be rendered here, and shows no sign of a Rollout. It fails no run.
	PassedOver []PassedOver `json:"passedOver,omitempty"`
	// Rollouts counts those that were checked, and Skipped those that do not use the plugin.
	Rollouts int `json:"rollouts"`
	Skipped  int `json:"skipped"`
	Errors   int `json:"errors"`
	Warnings int `json:"warnings"`
}

func (r *Report) add(findings ...Finding) {
	for _, finding := range findings {
		if finding.Severity == Error {
			r.Errors++
		} else {
			r.Warnings++
		}
	}
	r.Findings = append(r.Findings, findings...)
}

func (r *Report) addUnchecked(u render.Unchecked) {
	if u.Check != "" {
		r.add(Finding{
			File: u.File, Line: u.Line, Application: u.Application, Environment: u.Environment,
			Check: u.Check, Severity: Error, Message: u.Message, Remedy: u.Remedy,
		})
	} else if passed := (PassedOver{u.File, u.Line, u.Application, u.Message}); !slices.Contains(r.PassedOver, passed) {
		r.PassedOver = append(r.PassedOver, passed)
	}
}

func (r *Report) sort() {
	slices.SortStableFunc(r.Findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
	})
}

// splitError splits an error into its object, what is wrong and what to do. The message leaves out the Rollout's own
// name, which the finding has in a field.
func splitError(err error, ro traffic.Ref) (about traffic.Ref, message, remedy string) {
	cause, ok := errors.AsType[*traffic.ObjectError](err)
	switch {
	case !ok:
		return ro, err.Error(), "run lanekeeper plan on this Rollout to see the step"
	case cause.Ref == ro:
		return ro, cause.Cause.Error(), cause.Remedy
	}
	return cause.Ref, fmt.Sprintf("%s: %v", cause.Ref, cause.Cause), cause.Remedy
}
