package routertest

import (
	"context"
	"encoding/json"
	"maps"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"sigs.k8s.io/yaml"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/config"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/plan"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/policy"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/record"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// Now is the time of every plan.
var Now = time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)

// Routers are those that a case may name. Nil means the plugin's own.
var Routers []traffic.Definition

// World is a file's Rollouts and objects, in namespace shop unless they say otherwise.
type World struct {
	Rollouts []*v1alpha1.Rollout
	// Objects are keyed by kind and path, as in "Ingress shop/web".
	Objects map[string]resource.Object
	// Forbidden is a kind that may not be read.
	Forbidden string
}

// Load reads a YAML file. Its Rollouts are in an update from hash "old" to "new".
func Load(t *testing.T, path string) *World {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	return Parse(t, string(text))
}

// Parse is Load for a text.
func Parse(t *testing.T, text string) *World {
	t.Helper()
	w := &World{Objects: map[string]resource.Object{}}
	for document := range strings.SplitSeq(text, "\n---\n") {
		raw, err := yaml.YAMLToJSON([]byte(document))
		must(t, err)
		object, err := resource.Parse(raw)
		must(t, err)
		metadata := resource.Map(object, "metadata")
		if metadata["namespace"] == nil && !strings.Contains(resource.String(object, "kind"), "Class") {
			metadata["namespace"] = "shop"
		}
		if kind := resource.String(object, "kind"); kind != "Rollout" {
			w.Objects[traffic.RefOf(&traffic.Kind{Name: kind}, object).String()] = object
			continue
		}
		ro := &v1alpha1.Rollout{Status: v1alpha1.RolloutStatus{StableRS: "old", CurrentPodHash: "new"}}
		must(t, json.Unmarshal([]byte(resource.Text(object)), ro))
		ro.UID = "uid"
		w.Rollouts = append(w.Rollouts, ro)
	}
	return w
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Fork returns a world with the same Rollouts whose objects change separately.
func (w *World) Fork() *World {
	return &World{Rollouts: w.Rollouts, Objects: maps.Clone(w.Objects), Forbidden: w.Forbidden}
}

// Get returns an object or a list. A Service that the file leaves out is made up with one port, 80, named http, unless
// its name begins with "missing". An object that is set to nil does not exist.
func (w *World) Get(_ context.Context, ref traffic.Ref) (resource.Object, error) {
	if ref.Kind.Name == w.Forbidden {
		return nil, ref.Errorf("the read was %w", traffic.ErrForbidden).WithHint("%s", ref.Kind.Grant)
	}
	if ref.IsList() {
		var objects []resource.Object
		for key, object := range w.Objects {
			if object != nil && strings.HasPrefix(key, ref.Kind.Name+" ") {
				objects = append(objects, ref.Kind.Summarize(object))
			} else if ref.Kind == policy.Kinds && policy.Is(object) {
				objects = append(objects, object)
			}
		}
		return ref.NewList(objects), nil
	}
	object, listed := w.Objects[ref.String()]
	if object != nil {
		return object, nil
	}
	if !listed && ref.Kind.Name == "Service" && !strings.HasPrefix(ref.Name, "missing") {
		return resource.Parse([]byte(`{"spec":{"ports":[{"name":"http","port":80,"targetPort":8080}]}}`))
	}
	return nil, ref.NotFound()
}

// Annotate sets an annotation of one object.
func (w *World) Annotate(key, annotation, value string) {
	w.Objects[key] = resource.With(w.Objects[key], value, "metadata", "annotations", annotation)
}

// Record returns the text of an object's record.
func (w *World) Record(key string) string {
	return resource.Annotation(w.Objects[key], record.Annotation)
}

// WithoutRecord returns an object without its record.
func WithoutRecord(object resource.Object) resource.Object {
	stripped, _ := record.Record{}.Stamp(object)
	return stripped
}

// Planner returns the planner for what the controller would ask for at the Rollout's step. Its targets include the
// objects that selectors match. An experiment's Services are named after its templates.
func (w *World) Planner(t *testing.T, ro *v1alpha1.Rollout) plan.Planner {
	t.Helper()
	var experiments []v1alpha1.WeightDestination
	step := rollout.CurrentStep(ro)
	updating := !rollout.Promoted(ro) && !ro.Status.Abort
	if updating && step != nil && step.Experiment != nil {
		for _, template := range step.Experiment.Templates {
			experiments = append(experiments, v1alpha1.WeightDestination{ServiceName: template.Name, Weight: *template.Weight})
		}
	}
	in := rollout.IntentFor(ro, rollout.NewRequest(ro, rollout.WeightAtStep(ro), experiments))
	cfg, err := config.Loader{Name: config.LoaderFor(ro).Name, Routers: Routers}.Load(ro)
	must(t, err)
	planner := cfg.Planner(in)
	planner.Routers, err = traffic.Select(t.Context(), w, rollout.Key(ro), planner.Routers)
	must(t, err)
	return planner
}

// Apply plans every object of a planner, and stores those that have no error.
func (w *World) Apply(t *testing.T, planner plan.Planner) (changes []plan.Change, warnings, errs []error) {
	t.Helper()
	warnings, refusal := planner.Refusals()
	for _, target := range planner.Targets() {
		change, err := planner.Plan(t.Context(), target, w, Now)
		warnings = append(warnings, change.Warnings...)
		errs = append(errs, err)
		if err == nil && change.Next != nil {
			changes = append(changes, change)
		}
	}
	for _, change := range changes {
		stored, err := resource.Parse([]byte(resource.Text(change.Next)))
		must(t, err)
		w.Objects[change.String()] = stored
	}
	return changes, traffic.Flatten(warnings...), traffic.Flatten(append(errs, refusal)...)
}

// Reconcile applies what a Rollout asks for at its step.
func (w *World) Reconcile(t *testing.T, ro *v1alpha1.Rollout) (changes []plan.Change, warnings, errs []error) {
	t.Helper()
	return w.Apply(t, w.Planner(t, ro))
}

// MustReconcile is Reconcile, and fails the test on an error.
func (w *World) MustReconcile(t *testing.T, ro *v1alpha1.Rollout) (warnings []error) {
	t.Helper()
	_, warnings, errs := w.Reconcile(t, ro)
	if len(errs) > 0 {
		t.Fatalf("%s is blocked: %v", ro.Name, errs)
	}
	return warnings
}

// Abort reconciles an aborted copy of a Rollout, and fails the test on an error.
func (w *World) Abort(t *testing.T, ro *v1alpha1.Rollout) (warnings []error) {
	t.Helper()
	return w.MustReconcile(t, Aborted(ro))
}

// Aborted returns an aborted copy of a Rollout.
func Aborted(ro *v1alpha1.Rollout) *v1alpha1.Rollout {
	ro = ro.DeepCopy()
	ro.Status.Abort = true
	return ro
}

// Cleanup reverts all that a Rollout did, as after its deletion.
func (w *World) Cleanup(t *testing.T, ro *v1alpha1.Rollout) {
	t.Helper()
	planner := w.Planner(t, ro)
	for _, target := range planner.Targets() {
		if live := w.Objects[target.String()]; live != nil {
			change, err := plan.Revert(target.Ref, live, planner.Intent.Owner(), plan.Everything)
			must(t, err)
			w.Objects[target.String()] = change.Next
		}
	}
}

// CheckSettled reconciles each Rollout, and fails the test if that changes anything.
func (w *World) CheckSettled(t *testing.T) {
	t.Helper()
	for _, ro := range w.Rollouts {
		changes, _, _ := w.Reconcile(t, ro)
		for _, c := range changes {
			if c.Changed {
				t.Fatalf("%s changed %s again\nfrom %s\n  to %s", ro.Name, c, resource.Text(c.Live), resource.Text(c.Next))
			}
		}
	}
}
