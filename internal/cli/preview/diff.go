package preview

import (
	"maps"
	"slices"
	"strings"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/merge"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/record"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// Difference is one field that is added, removed or changed. A nil side is absent.
type Difference struct {
	// Path holds keys, and the identities of list items in brackets.
	Path          []string
	Before, After any
}

// Field spells the path, such as spec.http[main].route[web-canary].weight or annotations[a.io/b].
func (d Difference) Field() string {
	var b strings.Builder
	for i, key := range d.Path {
		if i == 0 && key == "metadata" {
			continue
		}
		if strings.ContainsAny(key, "./") && !strings.HasPrefix(key, "[") {
			key = "[" + key + "]"
		}
		if b.Len() > 0 && !strings.HasPrefix(key, "[") {
			b.WriteByte('.')
		}
		b.WriteString(key)
	}
	return b.String()
}

// Diff compares two versions of an object as the merge sees them, leaving out the record.
func Diff(kind *traffic.Kind, before, after resource.Object) []Difference {
	var d differ
	for _, key := range []string{"metadata", "spec"} {
		d.walk([]string{key}, before[key], after[key], merge.Members([]*merge.Shape{kind.Fields, kind.Routes}, key, false))
	}
	return d.found
}

type differ struct{ found []Difference }

func (d *differ) walk(path []string, before, after any, shapes []*merge.Shape) {
	if path[len(path)-1] == record.Annotation || resource.Equal(before, after) {
		return
	}
	shape := &merge.Shape{}
	if len(shapes) > 0 && shapes[0] != nil {
		shape = shapes[0]
	}
	// The top of an object is opened even when it is new, so that each annotation has a line.
	opened := before != nil && after != nil || len(path) == 1 || path[1] == "annotations" && len(path) == 2
	switch {
	case opened && shape.Embedded != nil:
		was, errWas := merge.ParseEmbedded(resource.String(before))
		now, errNow := merge.ParseEmbedded(resource.String(after))
		if errWas == nil && errNow == nil {
			d.walk(path, was, now, []*merge.Shape{shape.Embedded})
			return
		}
	case opened && shape.Identity != nil:
		d.list(path, resource.List(before), resource.List(after), shape)
		return
	case opened && (resource.Map(before) != nil || resource.Map(after) != nil):
		for _, key := range differingKeys(resource.Map(before), resource.Map(after)) {
			below := merge.Members(shapes, key, true) // Argo spells the keys of an action with capitals.
			d.walk(append(slices.Clone(path), key), resource.Get(before, key), resource.Get(after, key), below)
		}
		return
	}
	d.found = append(d.found, Difference{Path: path, Before: before, After: after})
}

func differingKeys(before, after resource.Object) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	keys = slices.DeleteFunc(keys, func(key string) bool { return resource.Equal(before[key], after[key]) })
	slices.Sort(keys)
	return slices.Compact(keys)
}

func (d *differ) list(path []string, before, after []any, shape *merge.Shape) {
	oldKeys, newKeys := shape.Identities(before), shape.Identities(after)
	was := map[string]any{}
	// Most items of a long list are as they were, and where they were.
	stays := func(i int) bool {
		return i < min(len(before), len(after)) && oldKeys[i] == newKeys[i] && resource.Equal(before[i], after[i])
	}
	for i, key := range oldKeys {
		if !stays(i) {
			was[key] = before[i]
		}
	}
	visit := func(key string, now any) {
		d.walk(append(slices.Clone(path), "["+key+"]"), was[key], now, []*merge.Shape{shape.Item})
		delete(was, key)
	}
	for i, key := range newKeys {
		if !stays(i) {
			visit(key, after[i])
		}
	}
	for _, key := range oldKeys {
		if was[key] != nil {
			visit(key, nil)
		}
	}
}
