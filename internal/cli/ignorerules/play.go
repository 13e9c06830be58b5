// Package ignorerules works out what Argo CD and Flux must ignore, by playing updates through and comparing
// each result with the manifests. It knows no router's fields.
package ignorerules

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/preview"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/config"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// sampleExperiment stands for the pod template hash, the revision and the step in the name of an Experiment.
// experimentPattern matches real ones, which get one more number after a collision.
const (
	sampleExperiment  = "7c9d5bf648-12-3"
	experimentPattern = "[0-9a-z]+(-[0-9]+){2,3}"
)

// Update is a Rollout that uses the plugin, with its decoded block.
type Update struct {
	Rollout *v1alpha1.Rollout
	Config  config.Config
}

// Find returns the objects that the updates make differ from git, by kind and name.
// The error has each update that the plugin would refuse. The objects then lack the rules for the rest of it.
func Find(ctx context.Context, git traffic.Reader, updates []Update) ([]*Object, error) {
	f := finder{git: git, names: newNames(updates), objects: map[traffic.Ref]*Object{}}
	var errs []error
	var peaks []peak
	for _, update := range updates {
		f.playing = rollout.Ref(update.Rollout)
		f.selectRevisions(ctx, update.Rollout)
		if most, err := f.playAlone(ctx, update); err != nil {
			errs = append(errs, err)
		} else {
			peaks = append(peaks, most)
		}
	}
	if len(peaks) > 1 {
		f.playTogether(ctx, peaks)
		slices.Reverse(peaks)
		f.playTogether(ctx, peaks)
	}
	objects := slices.Collect(maps.Values(f.objects))
	objects = slices.DeleteFunc(objects, func(o *Object) bool { return len(o.rules) == 0 })
	slices.SortFunc(objects, func(a, b *Object) int {
		return cmp.Or(cmp.Compare(a.Kind.Name, b.Kind.Name), cmp.Compare(a.Path(), b.Path()))
	})
	return objects, errors.Join(errs...)
}

type finder struct {
	git     traffic.Reader
	names   names
	objects map[traffic.Ref]*Object
	// playing is the Rollout whose update is being played.
	playing traffic.Ref
}

// peak is the stage of an update that asks the most of its objects.
type peak struct {
	config config.Config
	stage  preview.Stage
}

// playAlone plays a whole update, and also the states that its steps do not show: a canary that lacks pods, an abort,
// and the full weight.
func (f *finder) playAlone(ctx context.Context, update Update) (peak, error) {
	ro, cfg := new(*update.Rollout), update.Config
	ro.Status = v1alpha1.RolloutStatus{}
	if err := preview.CheckSize(cfg, ro, 1); err != nil {
		return peak{}, err
	}
	play := func(store *preview.Store, stage preview.Stage) preview.Outcome {
		outcome := store.Play(ctx, cfg, stage, time.Unix(0, 0))
		for _, change := range outcome.Steps {
			f.observe(ctx, change.Ref, change.Next)
		}
		return outcome
	}
	store, stages := preview.NewStore(f.git), preview.Update(ro)
	most := preview.Peak(cfg, stages)
	for i, stage := range stages {
		nameExperiments(stage)
		outcome := play(store, stage)
		if err := cmp.Or(outcome.Err, preview.CheckSize(cfg, ro, outcome.Weighted)); err != nil {
			return peak{}, err
		}
		if len(outcome.Steps) > 0 && stage.Weight > 1 {
			// A canary that lacks pods gets less than its step's weight at first.
			fork, short := store.Fork(), stage
			short.Weight /= 2
			play(fork, short)
			play(fork, stage)
		}
		if i == most {
			play(store.Fork(), preview.Abort(stage))
		}
	}
	// Even with no steps, the canary gets all the traffic before its promotion.
	play(store, preview.AtWeight(ro, int32(rollout.MaxWeight(ro))))
	return peak{cfg, stages[most]}, nil
}

// playTogether takes all updates to their peaks at once. A route whose name is taken then gets another.
func (f *finder) playTogether(ctx context.Context, peaks []peak) {
	store, last := preview.NewStore(f.git), map[traffic.Ref]resource.Object{}
	for _, p := range peaks {
		for _, change := range store.Play(ctx, p.config, p.stage, time.Unix(0, 0)).Steps {
			last[change.Ref] = change.Next
		}
	}
	for ref, live := range last {
		f.observe(ctx, ref, live)
	}
}

// nameExperiments names the Services of a stage's experiment as the controller does.
func nameExperiments(stage preview.Stage) {
	for i := range stage.Experiments {
		template := rollout.CurrentStep(stage.Rollout).Experiment.Templates[i]
		name := fmt.Sprintf("%s-%s-%s", stage.Rollout.Name, sampleExperiment, template.Name)
		if template.Service != nil {
			name = cmp.Or(template.Service.Name, name)
		}
		stage.Experiments[i].ServiceName = name
	}
}

// selectRevisions adds the hash that the controller writes into the selectors of a Rollout's Services.
func (f *finder) selectRevisions(ctx context.Context, ro *v1alpha1.Rollout) {
	for _, ref := range rollout.Services(ro) {
		if o := f.object(ctx, ref); o != nil {
			if resource.Map(o.git, selectorPath...) == nil { // The Service is kept elsewhere.
				o.git = resource.With(o.git, resource.Object{}, selectorPath...)
			}
			o.observe(resource.With(o.git, "hash", append(selectorPath, v1alpha1.DefaultRolloutUniqueLabelKey)...), f.names)
		}
	}
}

func (f *finder) observe(ctx context.Context, ref traffic.Ref, live resource.Object) {
	if o := f.object(ctx, ref); o != nil {
		o.observe(live, f.names)
	}
}

// object returns the Object of a reference. It is nil for one that is not in Git, such as a canary Ingress, since
// neither tool compares that.
func (f *finder) object(ctx context.Context, ref traffic.Ref) *Object {
	if known := f.objects[ref]; known != nil {
		return known
	}
	git, err := f.git.Get(ctx, ref)
	if err != nil {
		return nil
	}
	o := &Object{Ref: ref, Rollout: f.playing, git: git, byText: map[string]*rule{}}
	all, _ := traffic.List(ctx, f.git, ref.Kind, "") // Manifests can always be listed.
	for _, other := range all {
		if other := traffic.RefOf(ref.Kind, other); other.Name == ref.Name && other != ref {
			o.namespace = ref.Namespace
		}
	}
	f.objects[ref] = o
	return o
}
