package weighted

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/affinity"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/merge"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// RouteList says how a kind spells the list of rules that holds its header, mirror and cookie rules.
type RouteList struct {
	Path []string
	// Shape gives the identities under which the record has those rules.
	Shape *merge.Shape
	// BackendsKey leads from a rule to its backends.
	BackendsKey string
	// IsNamedAfter reports whether a rule of this name, which may be empty, can be a copy for the step.
	IsNamedAfter func(name, step string) bool
	// MatchesCookie reports whether a rule asks for a cookie of sessionAffinity.
	MatchesCookie func(rule any) bool
	// Cookies returns the path below a backend to each Set-Cookie header that isOurs accepts.
	Cookies func(backend any, isOurs func(setCookie string) bool) [][]string
}

func (l *RouteList) keys(doc resource.Object) []string {
	return l.Shape.Identities(resource.List(doc, l.Path...))
}

// Foreign reports for each rule of the list whether it is another Rollout's copy.
func (l *RouteList) Foreign(obj traffic.Object) []bool {
	foreign := make([]bool, len(resource.List(obj.Doc, l.Path...)))
	owned := sets.New[string]()
	for _, other := range obj.Others {
		for key, undo := range other.Routes.In(l.Path...) {
			if undo == true {
				owned.Insert(key)
			}
		}
	}
	if len(owned) > 0 { // Identities are digests, which take time.
		for i, key := range l.keys(obj.Doc) {
			foreign[i] = owned.Has(key)
		}
	}
	return foreign
}

// HasRoute reports whether the object still has a rule that its entry holds for a step.
func (l *RouteList) HasRoute(obj traffic.Object, step string) bool {
	recorded := obj.Entry.Routes.In(l.Path...)
	return slices.ContainsFunc(resource.List(obj.Doc, l.Path...), func(rule any) bool {
		named := l.IsNamedAfter(resource.String(rule, "name"), step) || step == traffic.AffinityRoute && l.MatchesCookie(rule)
		return named && recorded.Owns(l.Shape.Identity(rule))
	})
}

// Copies are the header, mirror and cookie rules that a Rollout wants in one list.
type Copies struct {
	traffic.Desired
	list  *RouteList
	obj   traffic.Object
	keys  []string
	taken sets.Set[string]
}

// NewCopies begins to plan them, on an object that has none of the Rollout's.
func (l *RouteList) NewCopies(obj traffic.Object) *Copies {
	keys := append(l.keys(obj.Doc), "") // The empty key is the end of the list.
	return &Copies{list: l, obj: obj, keys: keys, taken: sets.New(keys...)}
}

// In returns what is wanted of a rule that the object has.
func (c *Copies) In(base Rule) *merge.Want { return c.Want.In(c.list.Path...).In(c.keys[base.Index]) }

// Add wants a step's copy of a base, right before that base or else last.
// It returns false if the team, or an earlier step, has this very rule.
func (c *Copies) Add(step traffic.Route, base Rule, doc resource.Object, last bool) bool {
	c.Copies = append(c.Copies, traffic.Copy{Route: step, Base: base.Name})
	key, before := c.list.Shape.Identity(doc), base.Index
	if c.taken.Has(key) {
		return false
	}
	if last {
		before = len(c.keys) - 1
	}
	c.taken.Insert(key)
	c.Want.In(c.list.Path...).In(key).Set(doc).Own().Before(c.obj.Anchor(c.list.Path, c.keys, before))
	c.Claim(base.Find(traffic.Canary).Claim)
	c.AddRoute(step.Name)
	return true
}

// DropUnrecorded removes the copies and cookies that another router, or a lost record, has left. stepOf returns
// the step whose copy a rule looks like and the claim that it is for, or nothing.
func (l *RouteList) DropUnrecorded(t *Table, stepOf func(Rule) (step, claim string)) (desired traffic.Desired) {
	// Once there is an entry, and between updates, a rule with no name can only be the team's.
	unnamedToo := !t.Recorded && (!t.Intent.Promoted || t.Intent.Aborting)
	var keys []string
	for _, rule := range t.Rules {
		if rule.Foreign || !slices.Equal(rule.Path[:len(l.Path)], l.Path) {
			continue
		}
		var step, claim string
		if b, sets := l.CookieBackend(rule); sets {
			step, claim = traffic.AffinityRoute, b.Claim
		}
		cookiesOnly := step != "" && !l.MatchesCookie(rule.Doc)
		if (step == "" || cookiesOnly) && !rule.Named && (unnamedToo || rule.Doc["name"] != nil) {
			if copyOf, copyClaim := stepOf(rule); copyOf != "" {
				step, claim, cookiesOnly = copyOf, copyClaim, false
			}
		}
		if step == "" {
			continue
		}
		if keys == nil {
			keys = l.keys(t.Doc)
		}
		desired.Claim(claim)
		desired.AddRoute(step)
		if cookiesOnly {
			l.dropCookiesOf(&desired.Want, keys[rule.Index], rule.Doc, affinity.IsOwn)
		} else {
			desired.Want.In(l.Path...).In(keys[rule.Index]).Drop()
		}
	}
	return desired
}

// HasCookies reports whether some backend sets a cookie of sessionAffinity, for whichever Rollout.
func (l *RouteList) HasCookies(obj traffic.Object) bool {
	setsCookie := func(backend any) bool { return l.Cookies(backend, affinity.IsOwn) != nil }
	return slices.ContainsFunc(resource.List(obj.Doc, l.Path...), func(rule any) bool {
		return slices.ContainsFunc(resource.List(rule, l.BackendsKey), setsCookie)
	})
}

// CookieBackend returns the first of the Rollout's backends that sets a cookie of sessionAffinity in a rule.
func (l *RouteList) CookieBackend(rule Rule) (Backend, bool) {
	for _, b := range rule.Backends {
		if b.Role.Ours() && l.Cookies(b.Doc, affinity.IsOwn) != nil {
			return b, true
		}
	}
	return Backend{}, false
}

// DropCookies is for traffic.Kind's field of that name.
func (l *RouteList) DropCookies(want *merge.Want, doc resource.Object, isOurs func(string) bool) {
	rules := resource.List(doc, l.Path...)
	for i, key := range l.keys(doc) {
		l.dropCookiesOf(want, key, rules[i], isOurs)
	}
}

func (l *RouteList) dropCookiesOf(want *merge.Want, key string, rule any, isOurs func(string) bool) {
	backends := resource.List(rule, l.BackendsKey)
	for i, backend := range l.Shape.Item.Field(l.BackendsKey).Identities(backends) {
		for _, path := range l.Cookies(backends[i], isOurs) {
			want.In(l.Path...).In(key, l.BackendsKey, backend).In(path...).Drop()
		}
	}
}
