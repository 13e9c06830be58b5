// Package health decides whether a Rollout's routing is healthy. The TrafficRouted condition, the metrics and alerts
// that follow it, and the commands status and doctor all show what Judge returns, so they cannot disagree.
package health

import (
	"fmt"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/store"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
)

// Facts are what is known of a Rollout. The plugin and the commands each see only some of them.
type Facts struct {
	Rollout *v1alpha1.Rollout
	// Applied is the plugin's last result. A command has none, and then the stored condition is used.
	Applied *store.Applied
	// Faults is the error that the function Faults has returned. The plugin sets it in an abort, which ignores them.
	Faults error

	// Objects is nil for a Rollout that Lanekeeper does not route, and Pods where they were not counted.
	Objects *Objects
	Pods    *rollout.Revisions
	// AbortedAt is what AbortTime has returned.
	AbortedAt time.Time
	// Outside are the findings about what the plugin cannot see, such as a controller that is dead.
	Outside Findings
}

// Verdict is the TrafficRouted condition that a Rollout should have, and the findings that the commands print.
type Verdict struct {
	Condition Condition
	Findings  Findings
}

// evaluation is the state of one call of Judge.
type evaluation struct {
	Facts
	Verdict
}

// Judge returns the verdict on a Rollout's routing. It makes no request, and depends only on the facts and the clock.
func Judge(facts Facts) Verdict {
	e := &evaluation{Facts: facts}
	e.Condition = conditionOf(facts)
	e.checkState()
	if e.Pods != nil {
		e.checkPods()
	}
	e.Findings = append(e.Findings, e.Outside...)
	if e.Objects != nil {
		e.checkObjects()
		e.checkCondition()
	}
	return e.Verdict
}

// AbortCommand is the lanekeeper command that aborts a Rollout.
func AbortCommand(ro *v1alpha1.Rollout) string {
	return fmt.Sprintf("lanekeeper abort %s -n %s", ro.Name, ro.Namespace)
}

// command is the kubectl argo rollouts command for this Rollout.
func (e *evaluation) command(verb string) string {
	return fmt.Sprintf("kubectl argo rollouts %s %s -n %s", verb, e.Rollout.Name, e.Rollout.Namespace)
}
