package traffic

import (
	"fmt"
	"maps"
	"slices"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/affinity"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/record"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

// Intent is where a Rollout wants its traffic now. It is not changed once built.
type Intent struct {
	types.NamespacedName
	UID string
	// Cluster names the Rollout's cluster, where that is known.
	Cluster string

	// Services are stableService and canaryService. PingPong holds the ping and pong Services in their current
	// roles. Either may be empty.
	Services, PingPong Pair
	// Hashes are the pod template hashes, or nil when the controller gave none.
	Hashes *Pair

	// Weight is the canary's weight out of Max, which is maxTrafficWeight.
	Weight, Max int64
	// IncreaseLimit, if set, is the weight out of Max past which the canary does not increase. It does not lower a
	// route that has more already.
	IncreaseLimit *int64
	// Experiments are the running experiment's weighted Services.
	Experiments []ExperimentDestination
	// Experiment is true at an experiment step with weights, even before it runs.
	Experiment bool
	// FormerExperiments are the experiment Services in the Rollout's status. Their destinations may be removed even where
	// the record does not have them.
	FormerExperiments []string

	// Routes are the header and mirror routes that the steps so far ask for, in
	// order of precedence, and Routing says whether they may exist.
	Routes  []ManagedRoute
	Routing Routing
	// ManagedRoutes are the names in trafficRouting.managedRoutes.
	ManagedRoutes []string

	// Revision is the pod template hash of the update, and EarlierWeights the other weights of its steps so far.
	Revision       string
	EarlierWeights []int64
	// SplitWeights are the distinct weights of all steps, other than 0 and Max.
	SplitWeights []int64

	// StableRevision is stable's pod template hash, and LastWeight the canary's weight in the status. A drain uses them
	// to recognise backends and rules that the config does not name.
	StableRevision string
	LastWeight     int64

	// StepRoutes are the routes of all steps, also of those that are past or yet to come.
	StepRoutes []ManagedRoute
	// PodLabels are the labels that the pod template has as Stable and as Canary, or nil if the template is unknown.
	PodLabels map[Role]map[string]string
	// DynamicStableScale is true when stable shrinks as its weight does. EmptiesStable is true when some step then leaves
	// it no pod. The full weight after the last step does not count, since it comes with the promotion.
	DynamicStableScale, EmptiesStable bool
	// ScaleDownDelay is how many seconds the old pods outlive a promotion.
	ScaleDownDelay int64
	// HasOtherRouters is true when a built-in router or another plugin may carry out steps too.
	HasOtherRouters bool

	// Promoted is true when no update is under way.
	Promoted bool
	// Aborting is true during an abort or a return to the stable revision.
	Aborting bool
}

// Pair holds a name or a hash for stable, and one for the canary.
type Pair struct{ Stable, Canary string }

// Complete reports whether both are set.
func (p Pair) Complete() bool { return p.Stable != "" && p.Canary != "" }

// Of returns Stable for the role Stable, and Canary for any other.
func (p Pair) Of(role Role) string {
	if role == Stable {
		return p.Stable
	}
	return p.Canary
}

// ExperimentDestination is one weighted template of an experiment.
type ExperimentDestination struct {
	Service string
	Weight  int64
}

// Routing says which of an intent's routes may exist.
type Routing int

// The states of Routing.
const (
	NoRoutes   Routing = iota // the canary has no pod, or the update is ending
	KeepRoutes                // past the last step: routes that exist stay, and none is added
	AllRoutes                 // every route of the intent is written
)

// ManagedRoute is a header route, a mirror route, or the cookie rules of sessionAffinity.
type ManagedRoute struct {
	Name    string
	Headers []v1alpha1.HeaderRoutingMatch
	Mirror  []v1alpha1.RouteMatch
	// Percentage is the share of matching requests that a mirror route copies.
	Percentage int64
	// Affinity is set for the cookie rules. They come last, and only on kinds that have HasSessionAffinity.
	Affinity *affinity.Split
	// WithoutPods is true if no step gives the canary a pod while the route is wanted.
	WithoutPods bool
}

// IsAffinity reports whether the route is the cookie rules.
func (r ManagedRoute) IsAffinity() bool { return r.Affinity != nil }

// Step returns the step that asks for the route, as in "setHeaderRoute beta".
func (r ManagedRoute) Step() string {
	if r.IsAffinity() {
		return r.Name
	}
	if len(r.Mirror) > 0 {
		return "setMirrorRoute " + r.Name
	}
	return "setHeaderRoute " + r.Name
}

// Owner returns the Rollout as a record names it.
func (in *Intent) Owner() record.Owner {
	return record.Owner{Namespace: in.Namespace, Name: in.Name, UID: in.UID, Cluster: in.Cluster}
}

// Rollout returns a reference to the Rollout, for errors in its spec.
func (in *Intent) Rollout() Ref { return RolloutRef(in.NamespacedName) }

// Ref returns a reference to an object in the Rollout's namespace.
func (in *Intent) Ref(kind *Kind, name string) Ref {
	return Ref{Kind: kind, Namespace: in.Namespace, Name: name}
}

// LackingLabel returns a label of a selector, as key=value, that the Rollout does not give its pods in this role.
func (in *Intent) LackingLabel(role Role, selector resource.Object) (label string, lacking bool) {
	return LackingLabel(in.PodLabels[role], selector)
}

// LackingLabel returns a label of a selector, as key=value, that is not among the pods' labels. It ignores the pod
// template hash. Nil labels are unknown, and lack nothing.
func LackingLabel(labels map[string]string, selector resource.Object) (label string, lacking bool) {
	for _, key := range slices.Sorted(maps.Keys(selector)) {
		value := fmt.Sprint(selector[key])
		given, ok := labels[key]
		matches := ok && given == value
		if !matches && labels != nil && key != v1alpha1.DefaultRolloutUniqueLabelKey {
			return key + "=" + value, true
		}
	}
	return "", false
}

// AtRest reports whether stable is to get all weighted traffic.
func (in *Intent) AtRest() bool { return in.Weight == 0 && len(in.Experiments) == 0 }

// Allowed returns the routes that Routing allows on an object, given the names of the routes that it has now.
func (in *Intent) Allowed(existing []string) []ManagedRoute {
	return slices.DeleteFunc(slices.Clone(in.Routes), func(route ManagedRoute) bool {
		return in.Routing == NoRoutes || in.Routing == KeepRoutes && !slices.Contains(existing, route.Name)
	})
}
