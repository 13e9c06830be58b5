// Package weighted plans any object whose rules divide traffic among a list of backends.
//
// A router reads its object into a Table, and decides no weight. The Table gives each backend a role, and plans
// weights, experiments, claims and the drain in the same way for every router. The router still builds new
// backends and the matches of copied rules, since those differ in every proxy. NGINX has no list of backends, and
// plans its one weight itself.
package weighted

import (
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/lists"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/merge"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/service"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// Table is one object, as one Rollout sees it.
type Table struct {
	traffic.Object
	*Format
	Intent *traffic.Intent
	// Services are those that get the roles Stable and Canary: ping and pong, or stable and canary.
	Services traffic.Pair
	Rules    []Rule

	// Invalid, if set, is why no step can be planned, and Missing names a rule of the config that the object
	// lacks. Both fail Weights and neither fails Drain. Unclear says why a backend that has no role may still be
	// the canary, and fails Drain.
	Invalid, Missing, Unclear error
	// Describe, if set, names the backend of a role in messages, where that is not a Service.
	Describe func(traffic.Role) string
	// NewBackend builds the backend for an experiment's Service, which has these ports. like is stable's port.
	NewBackend func(rule Rule, name string, ports service.Ports, like service.Port) (Backend, error)
}

// Format is what a kind calls its parts, and what it allows.
type Format struct {
	// RuleWord and BackendWord are for messages, and AddHint is the remedy for a rule that lacks stable or the canary.
	RuleWord, BackendWord, AddHint string
	// DefaultWeight is what the proxy assumes for a backend with no weight. LoneWeight, if set, is what it assumes for a
	// rule's only backend when that has weight 0.
	DefaultWeight, LoneWeight int64
	// OmitsZero leaves a weight out again when it returns to 0, if the user had left it out.
	OmitsZero bool
	MaxWeight int64
	// MaxBackends is the most that a rule may have, or 0 for any number.
	MaxBackends int
}

// Rule is one list of backends.
type Rule struct {
	// Path is the list's path by identities, as the record has it, and SumKey is the rule's key in the record's sums.
	Path   []string
	SumKey string
	// Name is for messages only.
	Name string
	// Index is the rule's place among its siblings.
	Index int
	// Named is true if the config names the rule. Open is true if the config names no rule, and so selects every one that
	// has both stable and the canary.
	Named, Open bool
	// Foreign marks another Rollout's copy of a rule. MayBeCopy marks one that looks like a copy, as a mirror does.
	Foreign, MayBeCopy bool
	// Unreadable is set for a rule that mentions the canary and does not parse.
	Unreadable error
	Backends   []Backend
	Doc        resource.Object
}

// Backend is one destination of a rule. A router sets Role only where the Service does not decide it, as for a subset.
type Backend struct {
	traffic.Destination
	// Claim is what a Rollout owns by writing this backend. See traffic.Desired's Claims.
	Claim string
	// Service is zero for any other kind of backend. Port is a number or a name.
	Service types.NamespacedName
	Port    string
	// IsSubset marks a part of the Service's pods, which has these Labels.
	IsSubset bool
	Labels   resource.Object
	// Weight is as it is written. Add works out Live from it.
	Weight any
	// Doc is nil for a stable or canary backend that the router is about to add.
	Doc resource.Object
	// IsNew marks a stable or canary backend that the user has not listed. It is written as Doc has it.
	IsNew bool
}

// setWeight adds the backend's weight to list, with rest as its weight after cleanup. A new backend is added whole.
// Cleanup removes a new canary, but a new stable backend must stay.
func (b Backend) setWeight(list *merge.Want, weight, rest int64) {
	list.In(b.Key, "weight").Set(weight).Restore(rest)
	if b.IsNew {
		list.In(b.Key).Set(resource.With(b.Doc, weight, "weight"))
	}
	if b.IsNew && b.Role == traffic.Canary {
		list.In(b.Key).Own()
	}
}

// Add adds a rule, and gives its backends their weights and roles.
func (t *Table) Add(rule Rule) {
	for i := range rule.Backends {
		b := &rule.Backends[i]
		b.Live, _ = readWeight(b.Weight) // Weigh and lower report a bad weight where it matters.
		if b.Weight == nil {
			b.Live = t.DefaultWeight
		}
		if len(rule.Backends) == 1 && b.Live == 0 {
			b.Live = t.LoneWeight
		}
		if b.Role == traffic.Unmanaged {
			b.Role, b.Share = t.RoleOf(*b)
		}
	}
	t.Rules = append(t.Rules, rule)
}

// RoleOf returns the role that a backend has by its Service, and for an experiment its weight out of Intent.Max.
func (t *Table) RoleOf(b Backend) (traffic.Role, int64) {
	name := b.Service.Name
	switch {
	case b.IsSubset || name == "" || b.Service.Namespace != t.Intent.Namespace:
		return b.Role, 0
	case name == t.Services.Canary:
		return traffic.Canary, 0
	case name == t.Services.Stable:
		return traffic.Stable, 0
	case b.Role != traffic.Unmanaged:
		return b.Role, 0
	}
	return t.Intent.ExperimentRole(name)
}

// MayBeCanary reports whether a header or mirror rule can have been made for this backend.
// Ping and pong swap roles at promotion, so there it may be either.
func (t *Table) MayBeCanary(b Backend) bool {
	role, _ := t.RoleOf(b)
	isPingPong := t.Services.Complete() && t.Services == t.Intent.PingPong
	return role == traffic.Canary || role == traffic.Stable && isPingPong
}

// NameOf returns how messages name the backend of a role.
func (t *Table) NameOf(role traffic.Role) string {
	if t.Describe != nil {
		return t.Describe(role)
	}
	return t.Intent.Ref(service.Kind, t.Services.Of(role)).String()
}

// PortOf returns the Service port that a backend refers to. If the Service does not show it, only Number may be set.
func (t *Table) PortOf(ctx context.Context, b Backend, read traffic.Reader) (service.Port, error) {
	number, _ := readWeight(b.Port)
	if b.Service.Namespace != t.Intent.Namespace {
		return service.Port{Number: number}, nil
	}
	ports, err := service.Read(ctx, read, t.Intent.Ref(service.Kind, b.Service.Name))
	if err != nil && !errors.Is(err, traffic.ErrNotFound) {
		return service.Port{}, err
	}
	if port, ok := ports.Find(b.Port); ok {
		return port, nil
	}
	if b.Port == "" && len(ports) == 1 {
		return ports[0], nil
	}
	return service.Port{Number: number}, nil
}

// ExperimentPort returns the port of an experiment's Service that corresponds to like, which is stable's.
func (t *Table) ExperimentPort(name string, ports service.Ports, like service.Port) (service.Port, error) {
	port, ok := ports.Counterpart(like)
	if !ok {
		return port, t.Intent.Ref(service.Kind, name).
			Errorf("none of its ports (%s) stands for port %s of %s", ports, like, t.NameOf(traffic.Stable)).
			WithHint("give the container's port the name of the stable Service's port")
	}
	return port, nil
}

// recorded returns what the record has of a rule's backends.
func (t *Table) recorded(rule Rule) merge.Base { return t.Entry.Fields.In(rule.Path...) }

func (r Rule) String() string { return r.Name }

// Is reports whether both are the same rule of a table.
func (r Rule) Is(other Rule) bool { return slices.Equal(r.Path, other.Path) }

// Find returns the rule's first backend with this role, or the zero Backend.
func (r Rule) Find(role traffic.Role) Backend {
	first, _ := lists.Find(r.Backends, func(b Backend) bool { return b.Role == role })
	return first
}

// Has reports whether some backend of the rule has this role.
func (r Rule) Has(role traffic.Role) bool { return r.Find(role).Role == role }

// HoldsBoth reports whether the rule has a backend for stable and one for the canary.
func (r Rule) HoldsBoth() bool { return r.Has(traffic.Stable) && r.Has(traffic.Canary) }

// HoldsEither reports whether the rule has a backend for stable or for the canary.
func (r Rule) HoldsEither() bool { return r.Has(traffic.Stable) || r.Has(traffic.Canary) }

// Destinations returns the backends in the form that traffic.Desired's Divide and Lower take.
func (r Rule) Destinations() []traffic.Destination {
	return lists.Map(r.Backends, func(b Backend) traffic.Destination { return b.Destination })
}
