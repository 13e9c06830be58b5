package weighted

import (
	"slices"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/lists"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/merge"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/record"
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
	// Cookies returns the Set-Cookie headers of sessionAffinity that a backend has, for whichever Rollout.
	// It is nil where backends set none, and so are the three fields above if nothing asks for HasRoute.
	Cookies func(backend any) []Cookie

	cookies resource.Memo[[]Cookie]
}

// Cookie is the value of a Set-Cookie header, and the path to drop in order to remove it.
type Cookie struct {
	Value string
	Path  []string
}

func (l *RouteList) keys(doc resource.Object) []string {
	return l.Shape.Identities(resource.List(doc, l.Path...))
}

// Foreign returns a test of whether the rule at an index is another Rollout's copy.
func (l *RouteList) Foreign(obj traffic.Object) func(index int) bool {
	if !slices.ContainsFunc(obj.Others, func(other record.Entry) bool { return other.Routes != nil }) {
		return func(int) bool { return false } // Identities are digests, which take time.
	}
	keys := l.keys(obj.Doc)
	return func(index int) bool {
		_, foreign := obj.OtherOwner(l.Path, keys[index])
		return foreign
	}
}

// HasRoute reports whether the object still has a rule that its entry holds for a step.
func (l *RouteList) HasRoute(_ *traffic.Intent, obj traffic.Object, step string) bool {
	recorded, rules := obj.Entry.Routes.In(l.Path...), resource.List(obj.Doc, l.Path...)
	for i, key := range l.keys(obj.Doc) {
		if recorded.Owns(key) && (l.IsNamedAfter(resource.String(rules[i], "name"), step) ||
			step == traffic.AffinityRoute && l.MatchesCookie(rules[i])) {
			return true
		}
	}
	return false
}

// Copies are the header, mirror and cookie rules that a Rollout wants in one list.
type Copies struct {
	traffic.Desired
	list *RouteList
	obj  traffic.Object
	keys []string
}

// NewCopies begins to plan them, on an object that has none of the Rollout's.
func (l *RouteList) NewCopies(obj traffic.Object) *Copies {
	return &Copies{list: l, obj: obj, keys: append(l.keys(obj.Doc), "")} // The empty key is the end of the list.
}

// In returns what is wanted of a rule that the object has.
func (c *Copies) In(base Rule) *merge.Want { return c.Want.In(c.list.Path...).In(c.keys[base.Index]) }

// Add wants a step's copy of a base, right before that base or else last.
// It returns false if the team, or an earlier step, has this very rule.
func (c *Copies) Add(step traffic.ManagedRoute, base Rule, doc resource.Object, last bool) bool {
	c.Copies = append(c.Copies, traffic.Copy{Route: step, Base: base.Name})
	key, before := c.list.Shape.Identity(doc), base.Index
	if c.Want.Has(c.list.Path, key) || slices.Contains(c.keys, key) {
		return false
	}
	if last {
		before = len(c.keys) - 1
	}
	c.Want.In(c.list.Path...).In(key).Set(doc).Own().Before(c.obj.Anchor(c.list.Path, c.keys, before))
	c.Claim(base.Find(traffic.Canary).Claim)
	c.Routes = lists.AppendNew(c.Routes, step.Name)
	return true
}

// DropUnrecorded removes the copies and cookies that another router, or a lost record, has left. stepOf returns
// the step whose copy a rule looks like and the claim that it is for, or nothing.
func (l *RouteList) DropUnrecorded(t *Table, stepOf func(Rule) (step, claim string)) (desired traffic.Desired) {
	// Once there is an entry, and between updates, a rule with no name can only be the team's.
	unnamedToo := !t.Recorded && (!t.Intent.Promoted || t.Intent.Aborting)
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
		desired.Claim(claim)
		desired.Routes = lists.AppendNew(desired.Routes, step)
		want := desired.Want.In(l.Path...).In(l.keys(t.Doc)[rule.Index])
		for _, cookie := range l.cookiesOf(rule.Doc) {
			want.In(cookie.Path...).Drop()
		}
		if !cookiesOnly {
			want.Drop()
		}
	}
	return desired
}

// HasCookies reports whether some backend sets a cookie of sessionAffinity, for whichever Rollout.
func (l *RouteList) HasCookies(obj traffic.Object) bool {
	byRule := l.cookies.Map(resource.List(obj.Doc, l.Path...), l.cookiesOf)
	return slices.ContainsFunc(byRule, func(cookies []Cookie) bool { return cookies != nil })
}

// CookieBackend returns the first of the Rollout's backends that sets a cookie of sessionAffinity in a rule.
func (l *RouteList) CookieBackend(rule Rule) (Backend, bool) {
	sets := func(b Backend) bool { return b.Role.Ours() && l.Cookies != nil && l.Cookies(b.Doc) != nil }
	return lists.Find(rule.Backends, sets)
}

// DropCookies is for traffic.Kind's field of that name.
func (l *RouteList) DropCookies(want *merge.Want, doc resource.Object, isOurs func(string) bool) {
	byRule := l.cookies.Map(resource.List(doc, l.Path...), l.cookiesOf)
	for i, key := range l.keys(doc) {
		for _, cookie := range byRule[i] {
			if isOurs(cookie.Value) {
				want.In(l.Path...).In(key).In(cookie.Path...).Drop()
			}
		}
	}
}

// cookiesOf returns those of all of a rule's backends, with paths that begin at the rule.
func (l *RouteList) cookiesOf(rule any) (cookies []Cookie) {
	backends := resource.List(rule, l.BackendsKey)
	for i, backend := range backends {
		for _, cookie := range l.Cookies(backend) {
			key := l.Shape.Item.Field(l.BackendsKey).Identities(backends)[i]
			cookies = append(cookies, Cookie{cookie.Value, append([]string{l.BackendsKey, key}, cookie.Path...)})
		}
	}
	return cookies
}
