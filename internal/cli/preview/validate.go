package preview

import (
	"cmp"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/checks"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// defaultDeadline is the controller's progressDeadlineSeconds.
const defaultDeadline = 600

// FieldError is an error about one field of an object. Path holds keys and list indexes.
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

// Validate finds the errors in a canary strategy for which the controller never calls the plugin.
func Validate(ro *v1alpha1.Rollout) error {
	v := validator{ro: ro}
	v.numbers()
	v.pods()
	v.strategy()
	v.builtIn()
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
	if p := canary.PingPong; p != nil && !namesTwoServices(p) {
		v.fail(CanaryPath("pingPong"), "name two different Services",
			"pingService is %q and pongService is %q", p.PingService, p.PongService)
	}
	if canary.DynamicStableScale && canary.ScaleDownDelaySeconds != nil {
		v.fail(CanaryPath("scaleDownDelaySeconds"), "remove one", "it has both dynamicStableScale and scaleDownDelaySeconds")
	}
	if isZero(canary.MaxSurge) && isZero(canary.MaxUnavailable) {
		v.fail(CanaryPath("maxSurge"), "raise one, or remove both", "maxSurge and maxUnavailable are both 0")
	}
	if a := canary.AntiAffinity; a != nil {
		preferred := a.PreferredDuringSchedulingIgnoredDuringExecution
		bothOrNeither := (preferred != nil) == (a.RequiredDuringSchedulingIgnoredDuringExecution != nil)
		if bothOrNeither || preferred != nil && (preferred.Weight < 1 || preferred.Weight > 100) {
			v.fail(CanaryPath("antiAffinity"), "give either the required rule, or the preferred one with a weight from 1 to 100",
				"its antiAffinity is not valid")
		}
	}
}

func namesTwoServices(p *v1alpha1.PingPongSpec) bool {
	return p.PingService != "" && p.PongService != "" && p.PingService != p.PongService
}

func isZero(amount *intstr.IntOrString) bool {
	return amount != nil && strings.TrimSuffix(amount.String(), "%") == "0"
}

func (v *validator) numbers() {
	spec := v.ro.Spec
	numbers := map[string]*int32{
		"replicas": spec.Replicas, "minReadySeconds": &spec.MinReadySeconds,
		"revisionHistoryLimit": spec.RevisionHistoryLimit,
	}
	for _, key := range slices.Sorted(maps.Keys(numbers)) {
		if number := ptr.Deref(numbers[key], 0); number < 0 {
			v.fail([]string{"spec", key}, "give 0 or more", "%s is %d", key, number)
		}
	}
	// Before v1.11 the controller accepts this, and divides by it.
	if total := ptr.Deref(rollout.Routing(v.ro).MaxTrafficWeight, 1); total < 1 {
		v.fail(CanaryPath("trafficRouting", "maxTrafficWeight"), "give 1 or more, or remove it to get 100",
			"maxTrafficWeight is %d", total)
	}
	if deadline := ptr.Deref(spec.ProgressDeadlineSeconds, defaultDeadline); deadline <= spec.MinReadySeconds {
		v.fail([]string{"spec", "minReadySeconds"}, "raise progressDeadlineSeconds",
			"progressDeadlineSeconds is %d, and must be above minReadySeconds, %d", deadline, spec.MinReadySeconds)
	}
}

// pods checks the selector against the pod template, unless the pod labels are unknown.
func (v *validator) pods() {
	spec, at := v.ro.Spec, []string{"spec", "selector"}
	selector, err := metav1.LabelSelectorAsSelector(spec.Selector)
	switch named := spec.WorkloadRef; {
	case named != nil && rollout.WorkloadKinds[named.Kind] == nil:
		v.fail([]string{"spec", "workloadRef"}, "give Deployment, ReplicaSet or PodTemplate",
			"its workloadRef has the kind %.60q", named.Kind)
	case err != nil:
		v.fail(at, "correct it", "its selector is not valid (%v)", err)
	case spec.Template.Labels == nil:
	case named != nil && !spec.TemplateResolvedFromRef:
		v.fail([]string{"spec", "template"}, "remove one", "it has both a workloadRef and a pod template")
	case spec.Selector == nil && named != nil:
	case spec.Selector == nil || selector.Empty():
		v.fail(at, "give it matchLabels that its pod template has", "it has no selector")
	case !selector.Matches(labels.Set(spec.Template.Labels)):
		v.fail(at, "make the two agree", "its selector asks for %.200s, which its pod template lacks", selector)
	}
}

// builtIn checks what the controller requires of a Rollout that has a built-in router beside the plugin.
func (v *validator) builtIn() {
	canary, r := rollout.Canary(v.ro), rollout.Routing(v.ro)
	byHost := r.ALB != nil || r.Istio != nil && r.Istio.DestinationRule == nil
	needsServices := byHost && canary.PingPong == nil ||
		r.Nginx != nil || r.SMI != nil || r.Apisix != nil || r.Ambassador != nil || r.AppMesh != nil || r.Traefik != nil
	if needsServices && (canary.StableService == "" || canary.CanaryService == "") {
		v.fail(CanaryPath("trafficRouting"), "name both", "its built-in router needs stableService and canaryService")
	}
	if r.ALB != nil && r.ALB.RootService == "" && canary.PingPong != nil {
		v.fail(CanaryPath("trafficRouting", "alb"), "name one", "with pingPong, its built-in alb block needs a rootService")
	}
}

// validateService fails if a Service selects a label that only stableMetadata or canaryMetadata adds. It then has pods,
// but the controller refuses the Rollout.
func validateService(ro *v1alpha1.Rollout, ref traffic.Ref, stored resource.Object) error {
	canary := rollout.Canary(ro)
	selector := resource.Map(stored, "spec", "selector")
	for _, key := range slices.Sorted(maps.Keys(selector)) {
		value := resource.String(selector[key])
		adds := func(added *v1alpha1.PodTemplateMetadata) bool { return added != nil && added.Labels[key] == value }
		lacking := ro.Spec.Template.Labels != nil && ro.Spec.Template.Labels[key] != value
		if lacking && (adds(canary.StableMetadata) || adds(canary.CanaryMetadata)) {
			return &traffic.Finding{ID: checks.InvalidRollout, Err: ref.
				Errorf("it selects %s=%s, which only stableMetadata or canaryMetadata gives, so the controller refuses the Rollout",
					key, value).WithHint("take that label out of its selector, since the controller adds the revision's hash")}
		}
	}
	return nil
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
	scale := ptr.Deref(step.SetCanaryScale, v1alpha1.SetCanaryScale{})
	if ptr.Deref(scale.Replicas, 0) < 0 || ptr.Deref(scale.Weight, 0) < 0 {
		v.fail(StepPath(i), "give 0 or more", "step %d scales the canary below 0", i)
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
	inexact := func(match *v1alpha1.StringMatch) bool { return match.Exact == "" }
	if rollout.Routing(v.ro).ALB != nil && slices.ContainsFunc(matches, inexact) {
		v.fail(StepPath(i), "use exact, or move the alb block into the plugin's",
			"step %d matches a header in a way that the built-in alb router cannot", i)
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
