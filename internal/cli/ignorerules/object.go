package ignorerules

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

var selectorPath = []string{"spec", "selector"}

// Object is an object in Git that updates change.
type Object struct {
	traffic.Ref
	// Rollout is the first whose update changes it.
	Rollout traffic.Ref
	// namespace is set only if another object of the kind has the same name. Otherwise the rules leave it out, because
	// Argo CD or Flux may override the manifests' namespace.
	namespace string
	git       resource.Object
	rules     []*rule
	byText    map[string]*rule
	// versions has, for each rule, a live version of the object that needs it.
	versions []resource.Object
}

// rule is a difference that applies to every item of the outermost list, so that it still holds when a route is renamed
// or added.
type rule struct {
	difference
	// outer is the index of that list's step in the path, or -1 if no other list lies below it.
	outer int
	// seenIn names the items of that list that had the difference.
	seenIn map[string]bool
}

// observe adds the rules that a live version of the object needs.
func (o *Object) observe(live resource.Object, names names) {
	known := len(o.rules)
	for _, d := range compare(o.Kind, o.git, live, names) {
		r, item := &rule{difference: d, outer: -1, seenIn: map[string]bool{}}, ""
		first := slices.IndexFunc(d.path, step.isItem)
		if first >= 0 && slices.ContainsFunc(d.path[first+1:], step.isItem) {
			r.outer, item = first, d.path[first].conditions.jq()
			r.path = slices.Clone(d.path)
			r.path[first].conditions = nil
		}
		text := r.jq()
		if o.byText[text] == nil {
			o.byText[text], o.rules = r, append(o.rules, r)
		}
		o.byText[text].seenIn[item] = true
	}
	if len(o.rules) > known {
		o.versions = append(o.versions, live)
	}
}

// Expressions returns the object's rules in jq. A rule that removes an empty field comes after the rules that empty it.
func (o *Object) Expressions() []string {
	order := func(r *rule) int {
		if r.emptied == nil {
			return -1 << 20
		}
		return -len(r.path)
	}
	rules := slices.SortedStableFunc(slices.Values(o.rules), func(a, b *rule) int {
		return cmp.Compare(order(a), order(b))
	})
	expressions := make([]string, len(rules))
	for i, r := range rules {
		expressions[i] = r.withExceptions(o.git).jq()
	}
	return expressions
}

// withExceptions returns the rule with exceptions, so that it hides none of the user's own edits. It excepts routes
// that no update changes in this way, and items whose names happen to fit a pattern.
func (r *rule) withExceptions(git resource.Object) difference {
	if r.emptied != nil {
		return r.difference
	}
	path := slices.Clone(r.path)
	addException := func(at int, item any) {
		own := identify(item, path[at].list)
		isOwn := func(known conditions) bool { return known.jq() == own.jq() }
		if len(own) > 0 && !r.seenIn[own.jq()] && !slices.ContainsFunc(path[at].except, isOwn) {
			path[at].except = append(path[at].except, own)
		}
	}
	if r.outer >= 0 {
		for _, item := range resolve(git, r.path[:r.outer+1]) {
			if len(resolve(item, r.path[r.outer+1:])) > 0 {
				addException(r.outer, item)
			}
		}
	}
	hasPattern := func(c condition) bool { return c.pattern != nil }
	if last := len(path) - 1; slices.ContainsFunc(path[last].conditions, hasPattern) {
		for _, item := range resolve(git, r.path) {
			addException(last, item)
		}
	}
	return difference{path: path}
}

// resolve returns the values at a path.
func resolve(value any, path []step) (found []any) {
	switch {
	case value == nil:
		return nil
	case len(path) == 0:
		return []any{value}
	case !path[0].isItem():
		return resolve(resource.Get(value, path[0].key), path[1:])
	}
	for _, item := range resource.List(value) {
		if path[0].conditions.match(item) {
			found = append(found, resolve(item, path[1:])...)
		}
	}
	return found
}

func (o *Object) group() string {
	group, _, hasGroup := strings.Cut(o.Kind.APIVersion, "/")
	if !hasGroup {
		return ""
	}
	return group
}
