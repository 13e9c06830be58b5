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
	// Refuses returns the reason for each of the intent's steps that the router cannot carry out. A key is a
	// ManagedRoute's Step, or ExperimentStep.
	Refuses(in *Intent) map[string]string
	// Weights plans everything but header, mirror and cookie routes.
	Weights(ctx context.Context, in *Intent, obj Object, read Reader) (Desired, error)
	// Routes plans these header, mirror and cookie routes, on an object that has its weights and none of the Rollout's
	// recorded routes. Given no routes, it drops those that the Rollout's config names and the record does not have.
	Routes(ctx context.Context, in *Intent, routes []ManagedRoute, obj Object, read Reader) (Desired, error)
	// Drain is the fallback for Weights when that fails in an abort. It finds the Rollout's destinations by what they
	// point at, and only ever lowers the weights of the canary and of experiments, to no more than the intent gives them.
	// It changes only the configured routes, unless one is missing. It fails only if it cannot find the canary or cannot
	// lower it, and the result then holds what it could lower.
	Drain(ctx context.Context, in *Intent, obj Object, read Reader) (Desired, error)
}

// RouteFinder is a Router on whose objects one header or mirror route can be removed without the others.
type RouteFinder interface {
	// HasRoute reports whether the object still has a route that its entry names.
	HasRoute(in *Intent, obj Object, name string) bool
}

// ExperimentStep names a weighted experiment among the steps that a router refuses.
const ExperimentStep = "a weighted experiment"

// Refuse returns a result for Router.Refuses that gives the same reason for each of these routes.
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
	// Claimed maps each destination or subset that another Rollout owns to that Rollout. See Desired.Claims.
	Claimed map[string]record.Owner
	// OffLimits reports whether a destination lacks the consent of the object's owner. It is set only on another
	// namespace's object, where that consent is limited.
	OffLimits func(claim string) bool
}

// IsClaimed reports whether another Rollout holds this claim.
func (o Object) IsClaimed(claim string) bool {
	_, claimed := o.Claimed[claim]
	return claimed
}

// IsOffLimits reports whether the object's owner has given no consent to write a destination.
func (o Object) IsOffLimits(claim string) bool { return o.OffLimits != nil && o.OffLimits(claim) }

// OtherOwner returns the other Rollout that added the route with the identity key to the list at path, if any did.
func (o Object) OtherOwner(path []string, key string) (record.Owner, bool) {
	entry, found := lists.Find(o.Others, func(entry record.Entry) bool { return entry.Routes.In(path...).Owns(key) })
	return entry.Owner, found
}

// Anchor returns the identity of the list item before which copies of the route keys[i] are inserted. That is keys[i],
// unless other Rollouts have copies right before it. Copies are then ordered by their Rollouts' names, or each Rollout
// would keep moving its own behind the others'.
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
	// Borrowed holds a drain's changes to routes that may not be the Rollout's. The record keeps their old weights, and
	// the next plan that succeeds puts those back.
	Borrowed merge.Want
	// Claims name the stable and canary destinations or subsets in Want, as merge.Shape's Claim spells them. Each belongs
	// to the first Rollout that claims it.
	Claims []string
	// Services and Sums are stored in the Rollout's record.Entry.
	Services  []string
	Sums      map[string]record.Sum
	Direction Direction
	// Splits give the destinations of each weighted route, before and after.
	Splits []Split
	// Routes names the header and mirror routes that Want holds, or drops.
	Routes []string
	// Copies say which weighted route each of those was copied from, on kinds that can be in another namespace.
	Copies   []Copy
	Warnings []error
	// Confirm, if set, asks for a dry run of the change, and checks the object that the API server would store.
	Confirm func(stored resource.Object) error
}

// Copy is a header, mirror or cookie route that was copied from a weighted route. Base is that route's Split.Route.
type Copy struct {
	Route ManagedRoute
	Base  string
}

// Claim adds a claim to Claims, unless it is there.
func (d *Desired) Claim(claim string) { d.Claims = lists.AppendNew(d.Claims, claim) }

// Direction is where a change moves traffic. A change with several parts has the greatest of their directions.
type Direction int

// The directions.
const (
	NoWeightChange Direction = iota
	Decrease                 // away from the canary
	Increase                 // towards the canary
	Prerequisite             // stable's subset selects other pods, which must be written before any decrease
)
