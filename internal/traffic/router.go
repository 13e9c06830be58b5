package traffic

import (
	"context"

	"k8s.io/apimachinery/pkg/types"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/lists"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/merge"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/record"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

// Router turns an intent into the fields that it wants of each object. It
// keeps no state and never writes.
type Router interface {
	// Name is the router's key in the config.
	Name() string
	// Targets lists the objects that the router writes.
	Targets(key types.NamespacedName) []Target
	// Refuses maps each of the intent's steps that the router cannot do to the
	// reason. A key is a ManagedRoute's Step, or ExperimentStep.
	Refuses(in *Intent) map[string]string
	// Weights plans everything but header and mirror routes.
	Weights(ctx context.Context, in *Intent, obj Object, read Reader) (Desired, error)
	// Routes plans these header and mirror routes, on an object that has its
	// weights and none of the Rollout's recorded routes. Given no routes, it drops
	// those that no record knows but the Rollout's config names.
	Routes(ctx context.Context, in *Intent, routes []ManagedRoute, obj Object, read Reader) (Desired, error)
	// Drain stands in for Weights when that fails in an abort. It finds the Rollout's
	// destinations by what they point at, and only ever lowers the weights of the
	// canary and of experiments, to no more than the intent gives them. It keeps to
	// the configured routes unless one is missing. It fails only if it cannot tell
	// or cannot lower, and the result then holds what it could lower.
	Drain(ctx context.Context, in *Intent, obj Object, read Reader) (Desired, error)
}

// RouteFinder is a Router on whose objects one header or mirror route can be removed without the others.
type RouteFinder interface {
	// HasRoute reports whether the object still has a route that its entry names.
	HasRoute(in *Intent, obj Object, name string) bool
}

// ExperimentStep names a weighted experiment among the steps that a router refuses.
const ExperimentStep = "a weighted experiment"

// Refuse gives the step of each route the same reason, as Router.Refuses does.
func Refuse(routes []ManagedRoute, reason string) map[string]string {
	reasons := map[string]string{}
	for _, route := range routes {
		reasons[route.Step()] = reason
	}
	return reasons
}

// Target is an object that a router writes.
type Target struct {
	Ref
	// Creates is true when the router makes the object. Otherwise it must exist.
	Creates bool
}

// Object is a target as a router sees it.
type Object struct {
	Ref
	// Doc is the live object, or nil when it is yet to be created.
	Doc resource.Object
	// Entry is this Rollout's part of the record, if Recorded.
	Entry    record.Entry
	Recorded bool
	// Others are the entries of the Rollouts that share the object.
	Others []record.Entry
	// Claimed maps each claim that another Rollout holds to that Rollout.
	Claimed map[string]record.Owner
	// OffLimits is set on another namespace's object, if its owner's consent does not cover every destination.
	OffLimits func(claim string) bool
}

// IsClaimed reports whether another Rollout holds this claim.
func (o Object) IsClaimed(claim string) bool {
	_, claimed := o.Claimed[claim]
	return claimed
}

// IsOffLimits reports whether the object's owner has given no consent to write a destination.
func (o Object) IsOffLimits(claim string) bool { return o.OffLimits != nil && o.OffLimits(claim) }

// OtherOwner returns the other Rollout whose route is key, below path.
func (o Object) OtherOwner(path []string, key string) (record.Owner, bool) {
	entry, found := lists.Find(o.Others, func(entry record.Entry) bool { return entry.Routes.In(path...).Owns(key) })
	return entry.Owner, found
}

// Anchor returns the item before which the routes made from keys[i] belong.
// That is keys[i], but Rollouts that share it line up by name, or each would
// keep moving its routes behind the other's.
func (o Object) Anchor(path, keys []string, i int) string {
	for ; i > 0; i-- {
		if owner, ok := o.OtherOwner(path, keys[i-1]); !ok || owner.Compare(o.Entry.Owner) < 0 {
			break
		}
	}
	return keys[i]
}

// Desired is what a router wants of one object.
type Desired struct {
	Want merge.Want
	// Borrowed is what a drain wants of routes that may be someone else's. The record keeps their weights to put back.
	Borrowed merge.Want
	// Claims name the stable and canary destinations or subsets that Want is about,
	// as the Claim of their list's shape does. Each has one owner.
	Claims []string
	// Services and Sums go into the entry.
	Services  []string
	Sums      map[string]record.Sum
	Direction Direction
	// Splits give the destinations of each weighted route, before and after.
	Splits []Split
	// Routes names the header and mirror routes that Want holds, or drops.
	Routes []string
	// Copies say which weighted routes those were made from, on kinds that can be in another namespace.
	Copies   []Copy
	Warnings []error
	// Confirm, if set, has the change dry-run, and judges the object that the API server would store.
	Confirm func(stored resource.Object) error
}

// Copy is a header, mirror or cookie route on one weighted route. Base is the Route of that one's Split.
type Copy struct {
	Route ManagedRoute
	Base  string
}

// Claim adds to Claims.
func (d *Desired) Claim(claim string) { d.Claims = lists.AppendNew(d.Claims, claim) }

// Direction is where a change moves traffic. Of two, the greater describes both.
type Direction int

// The directions.
const (
	NoWeightChange Direction = iota
	Decrease                 // away from the canary
	Increase                 // towards the canary
	Prerequisite             // stable comes to mean other pods, so it must precede a decrease
)
