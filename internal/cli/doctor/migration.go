package doctor

import (
	"context"
	"fmt"
	"strings"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/migrate"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/preview"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/config"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
)

// Migration says whether a Rollout can move to the plugin.
type Migration string

// The answers.
const (
	Ready Migration = "ready"
	// Blocked Rollouts have a Fault for each thing that they need.
	Blocked Migration = "blocked"
	Moved   Migration = "moved"
	// NotNeeded Rollouts have no router whose place the plugin takes.
	NotNeeded Migration = "not-needed"
)

// ExamineMigration says what a stored Rollout needs before lanekeeper migrate's edit is applied to it.
func (d *Doctor) ExamineMigration(ctx context.Context, stored resource.Object) Report {
	moved, differences, refusals := migrate.Stored(stored, config.DefaultName)
	if moved != nil {
		stored = moved
	}
	e, ok := d.diagnose(ctx, stored)
	switch {
	case !ok:
	case moved == nil && e.usesPlugin():
		e.Migration = Moved
		return e.Report
	case moved == nil:
		e.Migration = NotNeeded
		return e.Report
	default:
		e.checkMove(ctx, differences, refusals)
	}
	e.Migration = Ready
	if e.Findings.Has(Fault) {
		e.Migration = Blocked
	}
	return e.Report
}

func (e *diagnosis) checkMove(ctx context.Context, differences, refusals []string) {
	for _, refusal := range refusals {
		cause, remedy, _ := strings.Cut(refusal, "; ")
		e.add(Fault, "config", cause, remedy)
	}
	e.checkAtRest()
	install := e.chooseInstall(ctx, config.DefaultName)
	e.checkController(ctx, install)
	settings := e.checkRegistered(ctx, install, config.DefaultName)
	loader := config.Loader{Name: config.DefaultName, CrossNamespace: settings.CrossNamespace}
	ro, ahead := e.checkSetup(ctx, install, loader)
	e.addErr(Fault, "config", preview.Validate(e.ro))
	flags := e.controllerIn(ctx, install).flags
	controllerVerifies := flags["aws-verify-target-group"] == "true" || flags["alb-verify-weight"] == "true"
	if ro.Config.Has("alb") && controllerVerifies && !settings.VerifiesWithAWS {
		e.add(Fault, "plugin", "the controller verifies ALB weights with AWS, and the plugin would not",
			"take --aws-verify-target-group=false out of the plugin's args or variables, and restart the controller")
	}
	if ro.ConfigErr != nil {
		return
	}
	e.addErr(Fault, "objects", ahead.err)
	e.addErr(Warning, "objects", ahead.warnings)
	for _, difference := range differences {
		if !strings.HasPrefix(difference, migrate.DuringUpdate) {
			e.add(Note, "difference", difference, "make sure that you want this")
		}
	}
}

// checkAtRest finds a Rollout that is not promoted, or whose old ReplicaSets still have pods. Once a built-in block is
// gone, the controller cleans up after it, and may do so before the plugin's first write. It strips the hashes from
// Istio's subsets and resets an ALB action to stable, which is harmless only while one revision has all the pods and
// traffic.
func (e *diagnosis) checkAtRest() {
	status := e.ro.Status
	switch {
	case status.Abort:
		e.add(Fault, "rollout", "its update is aborted, and it still asks for the canary",
			"put the stable version back in its manifest, or finish the update")
	case status.StableRS == "" || !rollout.Promoted(e.ro):
		e.add(Fault, "rollout", "it is in an update", "wait until it is promoted")
	case status.Replicas > status.UpdatedReplicas:
		e.add(Fault, "rollout",
			fmt.Sprintf("its old ReplicaSets still have pods (%d)", status.Replicas-status.UpdatedReplicas),
			"wait until they are scaled down")
	}
}
