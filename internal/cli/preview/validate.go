package preview

import (
	"cmp"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strconv"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"k8s.io/utils/ptr"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/service"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// FieldError is an error about one field of a Rollout. Path holds keys and list indexes.
type FieldError struct {
	Path []string
	Err  error
}

func (e *FieldError) Error() string { return e.Err.Error() }
func (e *FieldError) Unwrap() error { return e.Err }

// CanaryPath is the path of a field of spec.strategy.canary.
func CanaryPath(below ...string) []string {
	return append([]string{"spec", "strategy", "canary"}, below...)
}

// StepPath is the path of a step.
func StepPath(index int) []string { return CanaryPath("steps", strconv.Itoa(index)) }

// Services lists those whose selectors the controller sets for a Rollout.
func Services(ro *v1alpha1.Rollout) []traffic.Ref {
	canary := rollout.Canary(ro)
	names := []string{canary.StableService, canary.CanaryService}
	if canary.PingPong != nil {
		names = append(names, canary.PingPong.PingService, canary.PingPong.PongService)
	}
	var refs []traffic.Ref
	for _, name := range names {
		if name != "" {
			refs = append(refs, traffic.Ref{Kind: service.Kind, Namespace: ro.Namespace, Name: name})
		}
	}
	return refs
}

// Validate finds the errors in a canary strategy for which the controller never calls the plugin.
func Validate(ro *v1alpha1.Rollout) error {
	v := validator{ro: ro}
	v.strategy()
	for i, step := range rollout.Canary(ro).Steps {
		v.step(i, step)
		v.route(i, step)
	}
	return errors.Join(v.errs...)
}

type validator struct {
	ro   *v1alpha1.Rollout
	errs []error
}

func (v *validator) fail(path []string, remedy, format string, args ...any) {
	err := rollout.Ref(v.ro).Errorf(format, args...).WithHint("%s", remedy)
	v.errs = append(v.errs, &FieldError{Path: path, Err: err})
}

func (v *validator) strategy() {
	canary, spec := rollout.Canary(v.ro), v.ro.Spec
	if spec.Strategy.BlueGreen != nil {
		v.fail([]string{"spec", "strategy", "blueGreen"}, "remove one", "it has both a canary and a blueGreen strategy")
	}
	if canary.StableService != "" && canary.StableService == canary.CanaryService {
		v.fail(CanaryPath("canaryService"), "give the canary a Service of its own",
			"stableService and canaryService are both %q", canary.StableService)
	}
	if p := canary.PingPong; p != nil && (p.PingService == "" || p.PongService == "" || p.PingService == p.PongService) {
		v.fail(CanaryPath("pingPong"), "name two different Services",
			"pingService is %q and pongService is %q", p.PingService, p.PongService)
	}
	if canary.DynamicStableScale && canary.ScaleDownDelaySeconds != nil {
		v.fail(CanaryPath("scaleDownDelaySeconds"), "remove one", "it has both dynamicStableScale and scaleDownDelaySeconds")
	}
	if spec.Selector == nil || spec.WorkloadRef != nil || spec.Template.Labels == nil {
		return
	}
	for _, key := range slices.Sorted(maps.Keys(spec.Selector.MatchLabels)) {
		if value := spec.Selector.MatchLabels[key]; spec.Template.Labels[key] != value {
			v.fail([]string{"spec", "selector"}, "make the two agree",
				"its selector asks for the label %s=%s, which its pod template lacks", key, value)
		}
	}
}

func (v *validator) step(i int, step v1alpha1.CanaryStep) {
	var kinds int
	for _, kind := range []bool{step.SetWeight != nil, step.Pause != nil, step.Experiment != nil, step.Analysis != nil} {
		if kind {
			kinds++
		}
	}
	if kinds > 1 {
		v.fail(StepPath(i), "begin each with a dash, as a step of its own",
			"step %d has more than one of setWeight, pause, experiment and analysis", i)
	}
	if reflect.ValueOf(step).IsZero() {
		v.fail(StepPath(i), "check the spelling of its key, and write a pause as pause: {}", "step %d is of no known kind", i)
	}
	most := rollout.MaxWeight(v.ro)
	weight, _ := rollout.StepWeight(&step)
	for _, template := range ptr.Deref(step.Experiment, v1alpha1.RolloutExperimentStep{}).Templates {
		weight += int64(ptr.Deref(template.Weight, 0))
	}
	if weight < 0 || weight > most {
		v.fail(StepPath(i), "give a weight from 0 to "+strconv.FormatInt(most, 10), "step %d has weight %d", i, weight)
	}
	if step.Pause != nil && step.Pause.DurationSeconds() < 0 {
		v.fail(StepPath(i), "give a time such as 30s, 10m or 24h", "step %d pauses for %q", i, step.Pause.Duration)
	}
}

func (v *validator) route(i int, step v1alpha1.CanaryStep) {
	if step.SetHeaderRoute == nil && step.SetMirrorRoute == nil {
		return
	}
	header := ptr.Deref(step.SetHeaderRoute, v1alpha1.SetHeaderRoute{})
	mirror := ptr.Deref(step.SetMirrorRoute, v1alpha1.SetMirrorRoute{})
	name := cmp.Or(header.Name, mirror.Name)
	if !slices.Contains(rollout.Routing(v.ro).ManagedRoutes, v1alpha1.MangedRoutes{Name: name}) {
		v.fail(StepPath(i), "list it in trafficRouting.managedRoutes", "step %d names route %q", i, name)
	}
	var matches []*v1alpha1.StringMatch
	for _, match := range header.Match {
		matches = append(matches, cmp.Or(match.HeaderValue, &v1alpha1.StringMatch{}))
	}
	for _, match := range mirror.Match {
		matches = append(matches, match.Method, match.Path)
	}
	if slices.ContainsFunc(matches, isAmbiguous) {
		v.fail(StepPath(i), "give exactly one of them",
			"a match of step %d has none or several of exact, prefix and regex", i)
	}
}

func isAmbiguous(match *v1alpha1.StringMatch) bool {
	if match == nil {
		return false
	}
	given := slices.DeleteFunc([]string{match.Exact, match.Prefix, match.Regex}, func(s string) bool { return s == "" })
	return len(given) != 1
}
