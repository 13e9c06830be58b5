package merge

import (
	"maps"
	"slices"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

// Gap is a list in which a base cannot find all of its items.
type Gap struct {
	// Path leads to the list, or to the embedded text that should hold it.
	Path []string
	// Text is the list's JSON, or the embedded text. If Unreadable, it is not JSON.
	Text       string
	Unreadable bool
	// Items is the list's base, and Absent the identities that were not found.
	Items  Base
	Absent []string
}

// Choose is given the siblings below path that a missing branch may have been renamed to, and returns those to follow.
type Choose func(path, siblings []string) []string

// Follow returns the base adjusted for list items and embedded texts that were renamed in live, and the lists in which
// it still cannot find all of its items. A branch that live lacks moves to the siblings that hold all of its list
// identities, or to those of them that choose picks if it is set.
func Follow(live resource.Object, base Base, shape *Shape, choose Choose) (Base, []Gap) {
	f := &follower{choose: choose}
	return f.value(live, base, shape, nil, false), f.gaps
}

type follower struct {
	choose Choose
	gaps   []Gap
}

// children are the members of an object, or the items of a list by identity.
type children struct {
	members resource.Object
	items   []any
	index   map[string]int
}

func childrenOf(live any, shape *Shape) children {
	if shape.Identity == nil {
		return children{members: resource.Map(live)}
	}
	return children{items: resource.List(live), index: shape.name(resource.List(live)).index}
}

func (c children) keys() []string {
	if c.index != nil {
		return slices.Sorted(maps.Keys(c.index))
	}
	return slices.Sorted(maps.Keys(c.members))
}

func (c children) get(key string, fold bool) any {
	if i, ok := c.index[key]; ok {
		return c.items[i]
	}
	if fold {
		return resource.Folded(c.members, key)
	}
	return c.members[key]
}

func (f *follower) value(live any, base Base, shape *Shape, path []string, fold bool) Base {
	if shape == nil || len(base) == 0 {
		return base
	}
	if shape.Embedded != nil {
		document := f.decodeEmbedded(live, base, shape, path)
		return f.value(document, base, shape.Embedded, path, true)
	}
	parts, followed := childrenOf(live, shape), maps.Clone(base)
	var absent []string
	for _, key := range slices.Sorted(maps.Keys(base)) {
		branch, names := base.In(key), []string{key}
		if parts.get(key, fold) == nil {
			absent = append(absent, key)
			names = f.renamed(parts, base, key, shape, path)
		}
		if branch == nil || len(names) == 0 {
			continue
		}
		delete(followed, key)
		for _, name := range names {
			at := append(slices.Clip(path), name)
			followed[name] = map[string]any(f.value(parts.get(name, fold), branch, shape.field(key), at, fold))
		}
	}
	if shape.Identity != nil && shape.Item == nil && len(absent) > 0 {
		f.gaps = append(f.gaps, Gap{Path: path, Text: resource.Text(live), Items: base, Absent: absent})
	}
	return followed
}

// decodeEmbedded decodes an embedded text, and notes a gap if it cannot.
func (f *follower) decodeEmbedded(live any, base Base, shape *Shape, path []string) any {
	_, document, err := parseEmbedded(resource.String(live), false)
	if err != nil {
		for _, items := range outermostLists(base, shape.Embedded) {
			f.gaps = append(f.gaps, Gap{Path: path, Text: resource.String(live), Unreadable: true, Items: items})
		}
	}
	return document
}

// outermostLists returns the bases of the outermost lists below an object.
func outermostLists(base Base, shape *Shape) []Base {
	if shape == nil || len(base) == 0 {
		return nil
	}
	if shape.Identity != nil {
		return []Base{base}
	}
	var found []Base
	for key := range base {
		found = append(found, outermostLists(base.In(key), shape.field(key))...)
	}
	return found
}

// renamed lists the siblings that the missing branch at key may have become.
func (f *follower) renamed(parts children, base Base, key string, shape *Shape, path []string) []string {
	branch, keyShape := base.In(key), shape.field(key)
	canBeRenamed := keyShape != nil && (shape.Identity != nil || keyShape.Embedded != nil)
	if branch == nil || !canBeRenamed {
		return nil
	}
	var holders, rest []string
	for _, name := range parts.keys() {
		if base.Has(name) || shape.field(name) != keyShape {
			continue
		}
		if found, missing := countIdentities(parts.get(name, false), branch, keyShape, false); found > 0 && missing == 0 {
			holders = append(holders, name)
		} else {
			rest = append(rest, name)
		}
	}
	if len(holders) == 0 && keyShape.Embedded != nil {
		for _, name := range rest {
			f.decodeEmbedded(parts.get(name, false), branch, keyShape, append(slices.Clip(path), name))
		}
	}
	if f.choose != nil {
		return f.choose(path, holders)
	}
	return holders
}

// countIdentities counts the list identities of base that live has and lacks. The item of a list of one counts as
// missing: such a list divides no traffic, so it is not the one that was renamed.
func countIdentities(live any, base Base, shape *Shape, fold bool) (found, missing int) {
	if shape == nil {
		return 0, 0
	}
	if shape.Embedded != nil {
		_, document, _ := parseEmbedded(resource.String(live), false)
		return countIdentities(document, base, shape.Embedded, true)
	}
	parts := childrenOf(live, shape)
	for key := range base {
		part := parts.get(key, fold)
		switch {
		case shape.Identity == nil:
			has, lacks := countIdentities(part, base.In(key), shape.field(key), fold)
			found, missing = found+has, missing+lacks
		case part != nil && len(parts.items) > 1:
			found++
		default:
			missing++
		}
	}
	return found, missing
}
