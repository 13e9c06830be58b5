// Package doctor says why a Rollout is not moving. It only reads.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/bluegreen"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/cluster"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/config"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/store"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/health"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/kube"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/plan"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// The levels of a finding.
const (
	OK      = health.OK
	Note    = health.Note
	Warning = health.Warning
	Fault   = health.Fault
)

// Report is all that was found about one Rollout.
type Report struct {
	Namespace string          `json:"namespace"`
	Name      string          `json:"name"`
	Findings  health.Findings `json:"findings"`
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

	mu          sync.Mutex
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
}

// newDiagnosis returns an empty diagnosis of a Rollout. The first call also sets up what all Rollouts share.
func (d *Doctor) newDiagnosis(ctx context.Context, ro *v1alpha1.Rollout) *diagnosis {
	if d.installs == nil {
		d.started, d.permissions = time.Now(), map[string]bool{}
		d.controllers = map[controllerKey]controller{}
		d.installs = sync.OnceValues(func() ([]install, error) { return d.findInstalls(ctx) })
		d.records = sync.OnceValue(func() cluster.Scan { return cluster.ScanRecords(ctx, d.Client, ro.Namespace) })
	}
	report := Report{Namespace: ro.Namespace, Name: ro.Name, Findings: health.Findings{}}
	return &diagnosis{Doctor: d, Report: report, ro: ro}
}

// diagnose starts the diagnosis of a stored Rollout, and reports whether it decodes.
func (d *Doctor) diagnose(ctx context.Context, stored resource.Object) (*diagnosis, bool) {
	ref := traffic.RefOf(traffic.Rollout, stored)
	e := d.newDiagnosis(ctx, &v1alpha1.Rollout{ObjectMeta: metav1.ObjectMeta{Namespace: ref.Namespace, Name: ref.Name}})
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

// ExamineInstallation checks what the first Rollout in a namespace will need: the plugin's entry, and a controller.
func (d *Doctor) ExamineInstallation(ctx context.Context, namespace string) health.Findings {
	e := d.newDiagnosis(ctx, &v1alpha1.Rollout{ObjectMeta: metav1.ObjectMeta{Namespace: namespace}})
	name := e.registeredName()
	install := e.chooseInstall(ctx, name)
	e.forEachController(ctx, install, func() {
		e.checkRunning(ctx, install)
		e.checkRegistered(ctx, install, name)
	})
	return e.Findings
}

// ExamineUnusedEntry checks the plugin's entry where no Rollout needs it yet, so what is wrong is only a warning.
func (d *Doctor) ExamineUnusedEntry(ctx context.Context, namespace string) health.Findings {
	e := d.newDiagnosis(ctx, &v1alpha1.Rollout{ObjectMeta: metav1.ObjectMeta{Namespace: namespace}})
	name := e.registeredName()
	install := e.chooseInstall(ctx, name)
	e.forEachController(ctx, install, func() { e.checkRegistered(ctx, install, name) })
	for i, finding := range e.Findings {
		if finding.Level == Fault {
			e.Findings[i].Level = Warning
		}
	}
	return e.Findings
}

// ExamineController checks that the controller and the plugin of a Rollout can run. It is safe for concurrent use.
func (d *Doctor) ExamineController(ctx context.Context, ro *v1alpha1.Rollout) health.Findings {
	d.mu.Lock()
	defer d.mu.Unlock()
	e, name := d.newDiagnosis(ctx, ro), config.LoaderFor(ro).Name
	install := e.chooseInstall(ctx, name)
	e.checkController(ctx, install)
	if plugin, _ := install.find(name); !plugin.isGatewayPlugin() {
		e.checkRegistered(ctx, install, name)
	}
	return e.Findings
}

// Examine runs every check that applies to a stored Rollout.
func (d *Doctor) Examine(ctx context.Context, stored resource.Object) Report {
	report := d.examine(ctx, stored)
	if newer := health.Newer(ctx, d.Client, stored, report.Findings); newer != nil {
		return d.examine(ctx, newer)
	}
	return report
}

func (d *Doctor) examine(ctx context.Context, stored resource.Object) Report {
	e, ok := d.diagnose(ctx, stored)
	if !ok {
		return e.Report
	}
	loader := config.LoaderFor(e.ro)
	install := e.chooseInstall(ctx, loader.Name)
	plugin, _ := install.find(loader.Name)
	pods, err := health.CountPods(ctx, rollout.ReplicaSets{Reader: e.Client, Selector: e.Client}, e.ro)
	e.addErr(Warning, "pods", err)
	e.checkController(ctx, install)
	switch {
	case e.ro.Spec.Strategy.BlueGreen != nil:
		stuck := errors.Join(bluegreen.Diagnose(ctx, e.ro, d.Client)...)
		e.addErrOrOK("blue-green", stuck, "it is in neither known stuck state")
	case !loader.Uses(e.ro):
		e.add(Note, "config", "it does not use "+config.DefaultName,
			"to move it over, run lanekeeper migrate on its manifest")
	case plugin.isGatewayPlugin():
		e.checkBeforeSwitch(ctx, install, loader)
	default:
		e.checkRouting(ctx, install, loader, pods)
		return e.Report
	}
	e.addHealthFindings(health.Facts{Rollout: e.ro, Pods: pods})
	return e.Report
}

func (e *diagnosis) checkRouting(
	ctx context.Context, install chosenInstall, loader config.Loader, pods *rollout.Revisions,
) {
	loader.CrossNamespace = e.checkRegistered(ctx, install, loader.Name).CrossNamespace
	ro, ahead := e.checkSetup(ctx, install, loader)
	view := plan.NewView(e.Client)
	ro = ro.Select(ctx, view)
	e.ofInstallation(func() { e.addErr(Warning, "weights", e.records().Err) })
	for _, dropped := range e.records().Dropped(ctx, view, ro) {
		e.addErr(Fault, "weights", dropped.Err)
	}
	facts := health.Inspect(ctx, view, ro, pods)
	facts.Objects.LastWriter = e.Client.LastWriter
	facts.AbortedAt = health.AbortTime(ctx, e.Client, ro.Rollout)
	e.addHealthFindings(facts)
	if ro.ConfigErr == nil {
		e.checkRemainingSteps(ahead)
		e.checkMetadata(ctx, ro.Config)
	}
}

// addHealthFindings adds the findings that follow from the facts to those so far.
func (e *diagnosis) addHealthFindings(facts health.Facts) {
	facts.Outside = e.Findings
	e.Findings = health.Judge(facts).Findings
	for i, finding := range e.Findings {
		if finding.Reason != "" {
			e.Findings[i].Message += fmt.Sprintf(" (%s for %s)", finding.Reason, age(finding.Since))
		}
	}
}

// ofInstallation runs a check, and marks its findings as being about the installation and not about one Rollout.
func (e *diagnosis) ofInstallation(check func()) {
	first := len(e.Findings)
	check()
	for i := first; i < len(e.Findings); i++ {
		e.Findings[i].Installation = true
	}
}

// checkSetup checks the config, the controller's version and its rights. It plays the update to learn which objects the
// controller must read, and returns that result too.
func (e *diagnosis) checkSetup(
	ctx context.Context, install chosenInstall, loader config.Loader,
) (*store.Rollout, update) {
	ro := store.Load(loader, e.ro)
	ahead := e.playUpdate(ctx, ro.Config)
	e.addErrOrOK("config", ro.ConfigErr, "it decodes")
	e.checkVersion(ctx, install)
	e.checkPermissions(ctx, install.namespace, ro.Config, ahead.read)
	return ro, ahead
}

func (e *diagnosis) add(level health.Level, check, message, remedy string) {
	// The entry in the ConfigMap and the ServiceAccount serve every Rollout.
	e.Findings.Add(level, check, message, remedy).Installation = check == "plugin" || check == "rbac"
}

func (e *diagnosis) addErr(level health.Level, check string, err error) {
	e.Findings.AddErr(level, check, err)
}

func (e *diagnosis) ok(check, format string, args ...any) {
	e.add(OK, check, fmt.Sprintf(format, args...), "")
}

func (e *diagnosis) addErrOrOK(check string, err error, fine string) {
	e.addErr(Fault, check, err)
	if err == nil {
		e.ok(check, "%s", fine)
	}
}

func (e *diagnosis) usesPlugin() bool { return config.LoaderFor(e.ro).Uses(e.ro) }
