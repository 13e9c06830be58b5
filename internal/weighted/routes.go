package weighted

import (
	"slices"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/lists"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/merge"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/record"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// RouteList describes the list in which a kind keeps its rules, among them the header, mirror and cookie rules.
type RouteList struct {
	Path []string
	// Shape gives the identities under which the record has those rules.
	Shape *merge.Shape
	// BackendsKey is the key of a rule's list of backends.
	BackendsKey string
	// IsNamedAfter reports whether a rule of this name, which may be empty, can be a copy for the step.
	IsNamedAfter func(name, step string) bool
	// MatchesCookie reports whether a rule asks for a cookie of sessionAffinity.
	MatchesCookie func(rule any) bool
	// Cookies returns the Set-Cookie headers of sessionAffinity that a backend has, for any Rollout. A router whose
	// backends set none, and that does not use HasRoute, need set only Path and Shape.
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

// Foreign returns a function that reports whether the rule at an index is another Rollout's copy.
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
	isForStep := func(rule any) bool {
		return l.IsNamedAfter(resource.String(rule, "name"), step) || step == traffic.AffinityRoute && l.MatchesCookie(rule)
	}
	for i, key := range l.keys(obj.Doc) {
		if recorded.Owns(key) && isForStep(rules[i]) {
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

// NewCopies returns an empty Copies for an object that has none of the Rollout's.
func (l *RouteList) NewCopies(obj traffic.Object) *Copies {
	return &Copies{list: l, obj: obj, keys: append(l.keys(obj.Doc), "")} // The empty key is the end of the list.
}

// In returns the branch of Want for a rule that the object has.
func (c *Copies) In(base Rule) *merge.Want { return c.Want.In(c.list.Path...).In(c.keys[base.Index]) }

// Add plans doc as a step's copy of the rule base, right before that rule, or at the end if last is true. It returns
// false if the user, or an earlier step, has the same rule already.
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

// DropUnrecorded plans the removal of copies and cookies that the record does not have, as after a move
// from another router or the loss of the record. stepOf returns the step whose copy a rule looks like and
// its claim, or empty strings.
func (l *RouteList) DropUnrecorded(t *Table, stepOf func(Rule) (step, claim string)) (desired traffic.Desired) {
	// Once there is an entry, and between updates, a rule with no name can only be the user's.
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
		mayBeCopy := !rule.Named && (unnamedToo || rule.Doc["name"] != nil)
		if (step == "" || cookiesOnly) && mayBeCopy {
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

// HasCookies reports whether some backend sets a cookie of sessionAffinity, for any Rollout.
func (l *RouteList) HasCookies(obj traffic.Object) bool {
	byRule := l.cookies.Map(resource.List(obj.Doc, l.Path...), l.cookiesOf)
	return slices.ContainsFunc(byRule, func(cookies []Cookie) bool { return cookies != nil })
}

// CookieBackend returns the first of the Rollout's backends that sets a cookie of sessionAffinity in a rule.
func (l *RouteList) CookieBackend(rule Rule) (Backend, bool) {
	sets := func(b Backend) bool { return b.Role.Ours() && l.Cookies != nil && l.Cookies(b.Doc) != nil }
	return lists.Find(rule.Backends, sets)
}

// DropCookies adds to want the removal of each Set-Cookie header that isOurs accepts. It
// serves as a Kind's DropCookies.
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

// cookiesOf returns the cookies that a rule's backends set, with paths that begin at the rule.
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
