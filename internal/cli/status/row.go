// Package status says where each Rollout's traffic is. It only reads, and works while the controller is dead.
package status

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/cluster"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/doctor"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/health"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/lists"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/plan"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/recovery"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// workers is how many Rollouts are read at once.
const workers = 16

// State is where a Rollout is in its life.
type State string

// The states.
const (
	Unknown  State = "Unknown"
	Starting State = "Starting"
	Stable   State = "Stable"
	Updating State = "Updating"
	Paused   State = "Paused"
	Aborted  State = "Aborted"
	// Gone is a watched Rollout that was deleted, or no longer uses the plugin.
	Gone State = "Gone"
)

// Row is the status of one Rollout.
type Row struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	State     State  `json:"state"`
	// Step counts from 0, and is nil outside an update.
	Step  *int `json:"step"`
	Steps int  `json:"steps"`
	// Wanted is what the step gives the canary and its experiments, out of MaxWeight.
	Wanted    int64    `json:"wantedWeight"`
	MaxWeight int64    `json:"maxWeight"`
	Routers   []Router `json:"routers"`
	// Verified is nil where nothing is verified.
	Verified *bool     `json:"verified"`
	Problems []Problem `json:"problems"`
	// Unchecked is true if the user may not read what shows that the controller and the plugin run.
	Unchecked bool `json:"-"`
}

// Key names the row's Rollout.
func (r Row) Key() types.NamespacedName {
	return types.NamespacedName{Namespace: r.Namespace, Name: r.Name}
}

// ProblemType says whether a problem is a wait or a failure.
type ProblemType string

// The types of problem.
const (
	Hold    ProblemType = "hold"
	Failure ProblemType = "failure"
)

// Problem is a hold or a failure. Only one that the plugin reports has a Reason and a Since.
type Problem struct {
	Type    ProblemType `json:"type"`
	Reason  string      `json:"reason,omitempty"`
	Message string      `json:"message"`
	Since   time.Time   `json:"since,omitzero"`
	// InstallationCheck names the doctor's check, if the problem lies in the installation and not in the Rollout.
	InstallationCheck string `json:"-"`
}

// Inspector makes rows.
type Inspector struct {
	Reader         traffic.Reader
	CrossNamespace plan.CrossNamespace
	// Records are searched for the objects that a Rollout no longer names.
	Records cluster.Scan
	// Doctor checks the controller and the plugin's entry in argo-rollouts-config.
	Doctor *doctor.Doctor
}

// Rows gives the rows of those stored Rollouts that use the plugin, by namespace and name.
func (i Inspector) Rows(ctx context.Context, stored []resource.Object) []Row {
	rows := make([]Row, len(stored))
	workqueue.ParallelizeUntil(ctx, workers, len(stored), func(n int) { rows[n] = i.row(ctx, stored[n]) })
	rows = slices.DeleteFunc(rows, func(row Row) bool { return row.Name == "" })
	slices.SortFunc(rows, func(a, b Row) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return rows
}

// KeyOf names a stored Rollout.
func KeyOf(stored resource.Object) types.NamespacedName {
	ref := traffic.RefOf(traffic.Rollout, stored)
	return types.NamespacedName{Namespace: ref.Namespace, Name: ref.Name}
}

func newRow(key types.NamespacedName, state State) Row {
	return Row{Namespace: key.Namespace, Name: key.Name, State: state, Routers: []Router{}, Problems: []Problem{}}
}

// row returns the row of a stored Rollout. It is empty for one that does not use the plugin.
func (i Inspector) row(ctx context.Context, stored resource.Object) (row Row) {
	if !cluster.HasPlugins(stored) {
		return row
	}
	err := recovery.Do(func() (err error) {
		var findings health.Findings
		row, findings, err = i.inspect(ctx, stored)
		if newer := health.Newer(ctx, i.Reader, stored, findings); newer != nil {
			i.Reader = i.Doctor.Client // The lists may be older than this copy.
			row, _, err = i.inspect(ctx, newer)
		}
		return err
	})
	if err != nil {
		row = newRow(KeyOf(stored), Unknown)
		row.Problems = []Problem{{Type: Failure, Message: err.Error()}}
	}
	return row
}

func (i Inspector) inspect(ctx context.Context, stored resource.Object) (Row, health.Findings, error) {
	decoded, err := rollout.Decode(stored)
	if err != nil {
		return Row{}, nil, err
	}
	decoded, _ = rollout.WithWorkload(ctx, i.Reader, decoded) // The checks do without labels that cannot be read.
	ro := cluster.Load(decoded, i.CrossNamespace)
	if ro == nil {
		return Row{}, nil, nil
	}
	row := newRow(ro.Key(), stateOf(decoded))
	row.Steps, row.MaxWeight = len(rollout.Canary(decoded).Steps), rollout.MaxWeight(decoded)
	if row.State == Updating || row.State == Paused {
		row.Step = new(rollout.StepIndex(decoded))
	}
	asked := health.StepRequest(decoded)
	row.Wanted = asked.Weight
	for _, experiment := range asked.Experiments {
		row.Wanted += int64(experiment.Weight)
	}

	read := plan.NewView(i.Reader)
	ro = ro.Select(ctx, read)
	pods, _ := health.CountPods(ctx, rollout.ReplicaSets{Reader: read, Selector: i.Doctor.Client}, decoded)
	facts := health.Inspect(ctx, read, ro, pods)
	facts.AbortedAt = health.AbortTime(ctx, i.Doctor.Client, decoded)
	facts.Outside = i.Doctor.ExamineController(ctx, decoded)
	row.Unchecked = slices.ContainsFunc(facts.Outside, func(finding health.Finding) bool {
		return finding.Level == health.Warning && strings.HasPrefix(finding.Message, "not checked")
	})
	row.Routers = routersOf(ctx, read, ro, facts.Objects.Step)
	for _, dropped := range i.Records.Dropped(ctx, read, ro) {
		row.Routers = append(row.Routers, Router{
			Name: dropped.Kind.Name + "/" + dropped.Name, Weight: dropped.Weight, LowestWeight: dropped.Weight,
			Routes: append([]string{}, dropped.Routes...),
		})
		facts.Outside.AddErr(health.Fault, "weights", dropped.Err)
	}
	if row.State == Aborted { // An object that was not listed may still have the canary's traffic.
		facts.Outside.AddErr(health.Fault, "weights", i.Records.Err)
	}
	findings := health.Judge(facts).Findings
	row.Problems = problemsOf(findings)
	row.Verified = verified(decoded, row)
	return row, findings, nil
}

func stateOf(ro *v1alpha1.Rollout) State {
	switch {
	case ro.Status.StableRS == "":
		return Starting
	case rollout.Promoted(ro):
		return Stable
	case ro.Status.Abort:
		return Aborted
	case ro.Spec.Paused || len(ro.Status.PauseConditions) > 0:
		return Paused
	}
	return Updating
}

// verified returns the VERIFIED column. It is true only if the weight that was verified is still the wanted and the
// live one, and nothing has failed. With the controller dead, the Rollout's status alone would say "verified" forever.
func verified(ro *v1alpha1.Rollout, row Row) *bool {
	weights, reason := rollout.Weights(ro), rollout.Condition(ro, rollout.TrafficRouted).Reason
	switch {
	case !rollout.Verifiable(ro):
		return nil
	case reason == rollout.ReasonVerifying || reason == rollout.ReasonRejected:
		return new(false)
	case weights.Verified == nil:
		return nil
	}
	differs := func(router Router) bool {
		return router.Weight == nil || *router.Weight != row.Wanted || *router.LowestWeight != row.Wanted
	}
	current := weights.Canary.Weight == rollout.WeightAtStep(ro) && !slices.ContainsFunc(row.Routers, differs)
	failed := slices.ContainsFunc(row.Problems, func(problem Problem) bool { return problem.Type == Failure })
	return new(*weights.Verified && current && !failed)
}

// problemsOf picks the findings that keep a Rollout from being healthy. The plugin's report comes
// first since it has an age, and the findings that it repeats are left out.
func problemsOf(findings health.Findings) []Problem {
	reported, _ := lists.Find(findings, func(finding health.Finding) bool { return finding.Reason != "" })
	problems := []Problem{}
	for _, finding := range findings {
		problem := Problem{Type: Failure, Reason: finding.Reason, Message: finding.Message, Since: finding.Since}
		if finding.Hold {
			problem.Type = Hold
		}
		isProblem := finding.Level == health.Fault || finding.Hold || finding.Unread
		switch {
		case !isProblem:
		case finding.Reason != "":
			problems = slices.Insert(problems, 0, problem)
		case finding.Installation: // The remedy is left to doctor.
			problem.InstallationCheck = finding.Check
			problems = append(problems, problem)
		case !strings.Contains(reported.Message, finding.Message):
			problem.Message = strings.TrimSuffix(finding.Message+"; "+finding.Remedy, "; ")
			problems = append(problems, problem)
		}
	}
	return problems
}
