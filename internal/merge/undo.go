package merge

import (
	"maps"
	"slices"
	"strings"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

// Undo takes the change from before to after back out of live, which others may have written since. A value that is
// still as the change left it gets its old value, an added list item is removed, and a removed one returns to its
// place. All else stays. Where several shapes describe one list, the first names its items, and the others find an
// item whose name has changed since.
func Undo(live, before, after resource.Object, shapes ...*Shape) resource.Object {
	return resource.Map(undoer{}.value(live, before, after, shapes))
}

// undoer holds how keys are spelled in the current document. In all its methods, nil means "absent".
type undoer struct {
	fold bool // keys ignore case
}

func (u undoer) value(live, before, after any, shapes []*Shape) any {
	switch {
	case resource.Equal(before, after):
		return live
	case resource.Equal(live, after):
		return before
	case live == nil:
		return nil
	case allOfType[resource.Object](live, before, after):
		return u.object(resource.Map(live), resource.Map(before), resource.Map(after), shapes)
	case allOfType[[]any](live, before, after):
		return u.list(resource.List(live), resource.List(before), resource.List(after), shapes)
	case allOfType[string](live, before, after):
		return undoEmbedded(resource.String(live), resource.String(before), resource.String(after), shapes)
	}
	return live
}

// allOfType reports whether each value is a T or absent.
func allOfType[T any](values ...any) bool {
	return !slices.ContainsFunc(values, func(value any) bool {
		_, ok := value.(T)
		return !ok && value != nil
	})
}

func (u undoer) object(live, before, after resource.Object, shapes []*Shape) any {
	out, spell := maps.Clone(live), merger{fold: u.fold}.spell
	keys := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		spelled := spell(out, key)
		members := Members(shapes, key, u.fold)
		value := u.value(live[spelled], before[spell(before, key)], after[spell(after, key)], members)
		if value != nil {
			out[spelled] = value
		} else if live[spelled] != nil {
			delete(out, spelled)
		}
	}
	if len(out) == 0 && len(live) > 0 && before == nil {
		return nil
	}
	return out
}

func (u undoer) list(live, before, after []any, shapes []*Shape) any {
	shapes = slices.DeleteFunc(slices.Clone(shapes), func(s *Shape) bool { return s == nil || s.Identity == nil })
	if len(shapes) == 0 {
		return live
	}
	oldNames := shapes[0].Identities(before)
	was, became := byName(oldNames, before), byName(shapes[0].Identities(after), after)
	items := below(shapes, func(s *Shape) *Shape { return s.Item })

	var out []any
	var names []string
	for i, name := range liveNames(live, oldNames, was, became, shapes) {
		item := live[i]
		switch {
		case became[name] == nil:
		case was[name] == nil:
			continue
		default:
			item = u.value(item, was[name], became[name], items)
		}
		out = append(out, item)
		names = append(names, name)
	}
	// A removed item returns right before the item that followed it.
	at := len(out)
	index := make(map[string]int, len(names))
	for i, name := range names {
		index[name] = i
	}
	returning := map[int][]any{}
	for _, name := range slices.Backward(oldNames) {
		if i, present := index[name]; present {
			at = i
		} else if became[name] == nil {
			returning[at] = slices.Insert(returning[at], 0, was[name])
		}
	}
	for _, i := range slices.Backward(slices.Sorted(maps.Keys(returning))) {
		out = slices.Insert(out, i, returning[i]...)
	}
	if len(out) == 0 && len(live) > 0 && before == nil {
		return nil
	}
	return out
}

// liveNames returns the identities of the live items. An item that the change did not know gets the name of a missing
// one, if another shape gives both the same identity.
func liveNames(live []any, oldNames []string, was, became map[string]any, shapes []*Shape) []string {
	names := slices.Clone(shapes[0].Identities(live))
	present := byName(names, live)
	for _, shape := range shapes[1:] {
		for _, name := range oldNames {
			if present[name] != nil || became[name] == nil {
				continue
			}
			for i, item := range live {
				known := was[names[i]] != nil || became[names[i]] != nil
				if !known && shape.Identity(item) == shape.Identity(became[name]) {
					names[i], present[name] = name, item
					break
				}
			}
		}
	}
	return names
}

func byName(names []string, items []any) map[string]any {
	named := make(map[string]any, len(names))
	for i, name := range names {
		named[name] = items[i]
	}
	return named
}

// undoEmbedded is Undo for JSON inside a string. It leaves alone a text that is no JSON object, and one that the
// change removed and someone has written anew.
func undoEmbedded(live, before, after string, shapes []*Shape) any {
	shapes = below(shapes, func(s *Shape) *Shape { return s.Embedded })
	if len(shapes) == 0 {
		return live
	}
	tree, is, _ := parseEmbedded(live, false)
	_, was, _ := parseEmbedded(before, false)
	_, became, _ := parseEmbedded(after, false)
	wasUnreadable := was == nil && strings.TrimSpace(before) != ""
	if resource.Map(is) == nil || resource.Map(became) == nil || wasUnreadable {
		return live
	}
	undone := resource.Map(undoer{fold: true}.value(is, was, became, shapes))
	if undone == nil {
		return nil
	}
	if len(resource.Map(was)) == 0 && len(undone) > 0 {
		// Others have added to a document that the change created. Keep its strings, such as an ALB action's type.
		for key, value := range resource.Map(is) {
			if _, text := value.(string); text && undone[key] == nil {
				undone[key] = value
			}
		}
	}
	rewrite(&tree, undone)
	return string(tree.Pack())
}

// below lists the shapes that pick finds under these.
func below(shapes []*Shape, pick func(*Shape) *Shape) []*Shape {
	var found []*Shape
	for _, shape := range shapes {
		if shape != nil && pick(shape) != nil {
			found = append(found, pick(shape))
		}
	}
	return found
}
