// Package doctor says why a Rollout is not moving. It only reads.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/bluegreen"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/cluster"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/config"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/store"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/kube"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// Level is how much a finding matters.
type Level string

// The levels. Only a Fault has to be corrected.
const (
	OK      Level = "ok"
	Note    Level = "note"
	Warning Level = "warning"
	Fault   Level = "fault"
)

// Finding is the result of one check. All but those that are OK have a remedy.
type Finding struct {
	Level   Level  `json:"level"`
	Check   string `json:"check"`
	Message string `json:"message"`
	Remedy  string `json:"remedy,omitempty"`
}

// Report is all that was found about one Rollout.
type Report struct {
	Namespace string    `json:"namespace"`
	Name      string    `json:"name"`
	Findings  []Finding `json:"findings"`
	// Migration is set only by ExamineMigration.
	Migration Migration `json:"migration,omitempty"`
}

// Doctor examines Rollouts one at a time, and reads what they share once.
type Doctor struct {
	Client *kube.Client
	// ControllerNamespace may be empty, and is then looked for. Account is the controller's ServiceAccount.
	ControllerNamespace, Account string
	// ParseArgs reads the plugin's arguments and environment as the plugin does.
	ParseArgs func(args []string, env map[string]string) (PluginSettings, error)

	started     time.Time
	installs    func() ([]install, error)
	records     func() cluster.Scan
	controllers map[controllerKey]controller
	permissions map[string]bool
}

// diagnosis is the examination of one Rollout.
type diagnosis struct {
	*Doctor
	Report
	ro *v1alpha1.Rollout
	// pods are counted only for a canary with trafficRouting.
	pods    rollout.Revisions
	podsErr error
}

// begin opens the examination of a Rollout, and reports whether it decodes.
func (d *Doctor) begin(ctx context.Context, stored resource.Object) (*diagnosis, bool) {
	ref := traffic.RefOf(traffic.Rollout, stored)
	if d.installs == nil {
		d.started, d.permissions = time.Now(), map[string]bool{}
		d.controllers = map[controllerKey]controller{}
		d.installs = sync.OnceValues(func() ([]install, error) { return d.findInstalls(ctx) })
		d.records = sync.OnceValue(func() cluster.Scan { return cluster.ScanRecords(ctx, d.Client, ref.Namespace) })
	}
	e := &diagnosis{Doctor: d, Report: Report{Namespace: ref.Namespace, Name: ref.Name, Findings: []Finding{}}}
	var err error
	e.ro, err = rollout.Decode(stored)
	e.addErr(Fault, "rollout", err)
	if err != nil {
		return e, false
	}
	e.ro, err = rollout.WithWorkload(ctx, d.Client, e.ro)
	e.addErr(Warning, "pods", err)
	return e, true
}

// Examine runs every check that applies to a stored Rollout.
func (d *Doctor) Examine(ctx context.Context, stored resource.Object) Report {
	e, ok := d.begin(ctx, stored)
	if !ok {
		return e.Report
	}
	loader := config.LoaderFor(e.ro)
	home := e.findHome(ctx, loader.Name)
	plugin, _ := home.find(loader.Name)
	e.checkState(ctx)
	e.checkController(ctx, home)
	switch {
	case e.ro.Spec.Strategy.BlueGreen != nil:
		stuck := errors.Join(bluegreen.Diagnose(ctx, e.ro, d.Client)...)
		e.addErrOrOK("blue-green", stuck, "it is in neither known stuck state")
	case !loader.Uses(e.ro):
		e.add(Note, "config", "it does not use "+config.DefaultName,
			"to move it over, run lanekeeper migrate on its manifest")
	case plugin.isGatewayPlugin():
		e.checkBeforeSwitch(ctx, home, loader)
	default:
		e.checkRouting(ctx, home, loader)
	}
	return e.Report
}

func (e *diagnosis) checkRouting(ctx context.Context, home home, loader config.Loader) {
	loader.CrossNamespace = e.checkRegistered(ctx, home, loader.Name).CrossNamespace
	ro, ahead := e.checkSetup(ctx, home, loader)
	if ro.ConfigErr == nil {
		e.checkObjects(ctx, ro)
		e.checkAhead(ahead)
		e.checkMetadata(ctx, ro.Config)
	}
	e.checkCondition()
}

// checkSetup checks the config, the controller's version and its rights. For those, it plays the update.
func (e *diagnosis) checkSetup(ctx context.Context, home home, loader config.Loader) (*store.Rollout, update) {
	ro := store.Load(loader, e.ro)
	ahead := e.playUpdate(ctx, ro.Config)
	e.addErrOrOK("config", ro.ConfigErr, "it decodes")
	e.checkVersion(ctx, home)
	e.checkPermissions(ctx, home.namespace, ro.Config, ahead.read)
	return ro, ahead
}

func (e *diagnosis) add(level Level, check, message, remedy string) {
	e.Findings = append(e.Findings, Finding{Level: level, Check: check, Message: message, Remedy: remedy})
}

func (e *diagnosis) ok(check, format string, args ...any) {
	e.add(OK, check, fmt.Sprintf(format, args...), "")
}

// addErr makes a finding of each error. What the user may not read is only a warning.
func (e *diagnosis) addErr(level Level, check string, err error) {
	for _, err := range traffic.Flatten(err) {
		check := check
		if finding, ok := errors.AsType[*traffic.Finding](err); ok {
			check = finding.ID
		}
		cause, ok := errors.AsType[*traffic.ObjectError](err)
		switch {
		case !ok:
			e.add(level, check, err.Error(), "check your connection to the cluster")
		case errors.Is(err, traffic.ErrForbidden):
			e.add(Warning, check, fmt.Sprintf("not checked: %s: %v", cause.Ref, cause.Cause),
				"run doctor as a user who may read it")
		default:
			e.add(level, check, fmt.Sprintf("%s: %v", cause.Ref, cause.Cause), cause.Remedy)
		}
	}
}

func (e *diagnosis) addErrOrOK(check string, err error, fine string) {
	e.addErr(Fault, check, err)
	if err == nil {
		e.ok(check, "%s", fine)
	}
}

func (e *diagnosis) usesPlugin() bool { return config.LoaderFor(e.ro).Uses(e.ro) }

func (e *diagnosis) inUpdate() bool { return e.ro.Status.StableRS != "" && !rollout.Promoted(e.ro) }

func (e *diagnosis) abortCommand() string {
	return fmt.Sprintf("lanekeeper abort %s -n %s", e.Name, e.Namespace)
}

// command is the kubectl argo rollouts command for this Rollout.
func (e *diagnosis) command(verb string) string {
	return fmt.Sprintf("kubectl argo rollouts %s %s -n %s", verb, e.Name, e.Namespace)
}
