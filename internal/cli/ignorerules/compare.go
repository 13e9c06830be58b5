package ignorerules

import (
	"maps"
	"slices"
	"strings"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/merge"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// step is one element of a path: a member of an object, or the items of a list that meet some conditions.
type step struct {
	key string
	// list is set for a step to items. They meet conditions, and none of except.
	list       *merge.Shape
	conditions conditions
	except     []conditions
}

func (s step) isItem() bool { return s.list != nil }

// difference is a part of an object that a tool must not compare.
type difference struct {
	path []step
	// emptied is set for a part that is there only to hold other differences. It is what remains without them.
	emptied any
	// inNewField is true below a key that Git lacks.
	inNewField bool
}

// compare returns the differences between an object in Git and a live version of it. Added labels and annotations do
// not count, since Argo CD and Flux leave those alone.
func compare(kind *traffic.Kind, git, live resource.Object, names names) []difference {
	c := comparer{names: names}
	for _, key := range []string{"metadata", "spec"} {
		shapes := merge.Members([]*merge.Shape{kind.Fields, kind.Routes}, key, false)
		c.value(difference{}.to(step{key: key}), git[key], live[key], shapes)
	}
	return c.found
}

type comparer struct {
	names names
	found []difference
}

func (d difference) to(next step) difference {
	d.path = append(slices.Clip(d.path), next)
	return d
}

func (c *comparer) value(at difference, git, live any, shapes []*merge.Shape) {
	if resource.Equal(git, live) || git == nil && at.path[0].key == "metadata" {
		return
	}
	isList := slices.IndexFunc(shapes, func(s *merge.Shape) bool { return s.Identity != nil })
	switch {
	case isList >= 0:
		c.list(at, resource.List(git), resource.List(live), shapes[isList:])
		at.emptied = []any{}
	case resource.Map(git) != nil || resource.Map(live) != nil:
		c.object(at, resource.Map(git), resource.Map(live), shapes)
		at.emptied = resource.Object{}
	default:
		c.found = append(c.found, at)
		return
	}
	if git == nil || live == nil {
		c.found = append(c.found, at)
	}
}

func (c *comparer) object(at difference, git, live resource.Object, shapes []*merge.Shape) {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(git)), maps.Keys(live))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		below := at.to(step{key: key})
		below.inNewField = at.inNewField || git[key] == nil
		c.value(below, git[key], live[key], merge.Members(shapes, key, false))
	}
}

// list pairs the items by the identities of the first shape.
func (c *comparer) list(at difference, git, live []any, shapes []*merge.Shape) {
	list := shapes[0]
	var itemShapes []*merge.Shape
	for _, shape := range shapes {
		if shape.Item != nil {
			itemShapes = append(itemShapes, shape.Item)
		}
	}
	unpaired, gitKeys := map[string]any{}, list.Identities(git)
	for i, key := range gitKeys {
		unpaired[key] = git[i]
	}
	for i, key := range list.Identities(live) {
		was, item := unpaired[key], live[i]
		delete(unpaired, key)
		if resource.Equal(was, item) {
			continue
		}
		own := identify(item, list)
		within, bare := at.to(step{list: list, conditions: own}), withoutLists(item, itemShapes)
		switch {
		case was != nil:
			c.value(within, was, item, itemShapes)
		case !resource.Equal(bare, item) && resource.Equal(bare, own.object()):
			// The item only holds a list, to which the team may add as well.
			c.object(within, own.object(), resource.Map(item), itemShapes)
			within.emptied = bare
			c.found = append(c.found, within)
		default:
			c.addItem(at, list, c.names.generalize(own.unlike(git)))
		}
	}
	for _, key := range gitKeys {
		if unpaired[key] != nil {
			c.addItem(at, list, identify(unpaired[key], list))
		}
	}
}

// addItem adds an item that only Git or only the live object has. If nothing identifies it, the whole list is added.
func (c *comparer) addItem(at difference, list *merge.Shape, own conditions) {
	if len(own) > 0 {
		at = at.to(step{list: list, conditions: own})
	}
	c.found = append(c.found, at)
}

// withoutLists returns an item less the lists that the shapes know, and less the objects that held only those.
func withoutLists(item any, shapes []*merge.Shape) resource.Object {
	rest := resource.Object{}
	for key, value := range resource.Map(item) {
		below := merge.Members(shapes, key, false)
		switch {
		case len(below) == 0:
			rest[key] = value
		case below[0].Identity == nil:
			if inner := withoutLists(value, below); len(inner) > 0 {
				rest[key] = inner
			}
		}
	}
	return rest
}

// identify returns a condition for each text field that is part of an item's identity, such as its name. It finds them
// by removing each field in turn. It leaves out what an identity has only as a digest, which a rule cannot compute and
// which would change with the API server's defaults.
func identify(item any, list *merge.Shape) (found conditions) {
	identity := list.Identity(item)
	var visit func(path []string)
	visit = func(path []string) {
		value := resource.Get(item, path...)
		for _, key := range slices.Sorted(maps.Keys(resource.Map(value))) {
			visit(append(slices.Clip(path), key))
		}
		if text := resource.String(value); len(path) > 0 && text != "" && strings.Contains(identity, text) &&
			list.Identity(resource.Without(resource.Map(item), path...)) != identity {
			found = append(found, condition{path: path, text: text})
		}
	}
	visit(nil)
	return found
}
