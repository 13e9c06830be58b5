// Package health judges a Rollout's routing. The TrafficRouted condition, the metrics and
// alerts that follow it, and the commands status and doctor all show what Judge returns.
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
	// Applied is the plugin's last result. A command has none, so the stored condition stands in for it.
	Applied *store.Applied
	// Faults is what Faults has returned. The plugin gives it in an abort, whose result leaves them out.
	Faults error

	// Objects is nil for a Rollout that Lanekeeper does not route, and Pods where they were not counted.
	Objects *Objects
	Pods    *rollout.Revisions
	// AbortedAt is what AbortTime has returned.
	AbortedAt time.Time
	// Outside are the findings about what the plugin cannot see, such as a controller that is dead.
	Outside Findings
}

// Verdict is the judgement of a Rollout.
type Verdict struct {
	Condition Condition
	Findings  Findings
}

// judgement is a verdict in the making.
type judgement struct {
	Facts
	Verdict
}

// Judge says how a Rollout's routing stands. It is pure, but for the clock.
func Judge(facts Facts) Verdict {
	j := &judgement{Facts: facts}
	j.Condition = conditionOf(facts)
	j.checkState()
	if j.Pods != nil {
		j.checkPods()
	}
	j.Findings = append(j.Findings, j.Outside...)
	if j.Objects != nil {
		j.checkObjects()
		j.checkCondition()
	}
	return j.Verdict
}

// AbortCommand is the lanekeeper command that aborts a Rollout.
func AbortCommand(ro *v1alpha1.Rollout) string {
	return fmt.Sprintf("lanekeeper abort %s -n %s", ro.Name, ro.Namespace)
}

// command is the kubectl argo rollouts command for this Rollout.
func (j *judgement) command(verb string) string {
	return fmt.Sprintf("kubectl argo rollouts %s %s -n %s", verb, j.Rollout.Name, j.Rollout.Namespace)
}
