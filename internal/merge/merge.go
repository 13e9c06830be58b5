// Package merge is the three-way merge between a live object, what is wanted of it ([Want]), and what was applied last
// ([Base]). It sets what is wanted, reverts what is no longer wanted, and leaves all else as it is, in order. List
// items are matched by an identity ([Shape]), never by index. It is pure: no input is changed.
//
// It works on untyped JSON, so fields newer than this code survive. Server-side apply cannot do this job, because
// Istio's lists are atomic and an ALB action is JSON inside one annotation.
package merge

import (
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

// Merge returns live with everything in want set, and everything that base
// holds and want no longer does reverted. All else stays, in order. A nil
// want reverts the whole base. The result shares unchanged parts with live.
func Merge(live resource.Object, base Base, want *Want, shape *Shape) (resource.Object, error) {
	if len(base) == 0 && want == nil {
		return live, nil
	}
	merged, err := merger{}.object(live, base, want, shape)
	return resource.Map(merged), err
}

// merger holds how keys are spelled in the current document. In all its methods, nil means "absent".
type merger struct {
	fold    bool // keys ignore case
	capital bool // new keys begin with a capital
}

func (m merger) value(live, undo any, want *Want, shape *Shape) (any, error) {
	base, deeper := undo.(map[string]any)
	switch {
	case want != nil && want.whole:
		return want.value, nil
	case want == nil && !deeper:
		return revert(live, undo), nil
	case want == nil && live == nil:
		return nil, nil
	case shape != nil && shape.Embedded != nil:
		return embedded(live, base, want, shape.Embedded)
	case shape != nil && shape.Identity != nil:
		return m.list(live, base, want, shape)
	}
	return m.object(live, base, want, shape)
}

func revert(live, undo any) any {
	if undo == true {
		return nil
	}
	if rest, ok := undo.([]any); ok && len(rest) == 1 {
		return rest[0]
	}
	return live
}

func (m merger) object(live any, base Base, want *Want, shape *Shape) (any, error) {
	was, ok := live.(resource.Object)
	if !ok && live != nil {
		return mismatch(live, want, "an object")
	}
	out := maps.Clone(was)
	if out == nil {
		out = resource.Object{}
	}
	for _, key := range branches(base, want) {
		spelled := m.spell(was, key)
		value, err := m.value(was[spelled], base[key], want.part(key), shape.field(key))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", key, err)
		}
		if value != nil {
			out[spelled] = value
		} else if was[spelled] != nil {
			delete(out, spelled)
		}
	}
	if len(out) == 0 {
		return emptied(live, len(was)), nil
	}
	return out, nil
}

func (m merger) list(live any, base Base, want *Want, shape *Shape) (any, error) {
	was, ok := live.([]any)
	if !ok && live != nil {
		return mismatch(live, want, "a list")
	}
	named := shape.name(was)
	added, err := m.additions(named.index, want, shape)
	if err != nil {
		return nil, err
	}
	out := make([]any, 0, len(was)+len(added))
	for i, name := range named.names {
		item, err := m.value(was[i], base[name], want.part(name), shape.Item)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		out = append(out, added[i]...)
		if item != nil || was[i] == nil {
			out = append(out, item)
		}
	}
	out = append(out, added[len(was)]...)
	if len(out) == 0 {
		return emptied(live, len(was)), nil
	}
	return out, nil
}

// additions builds the wanted items that a list lacks, keyed by the index before which they are inserted.
func (m merger) additions(index map[string]int, want *Want, shape *Shape) (map[int][]any, error) {
	if want == nil {
		return nil, nil
	}
	added := map[int][]any{}
	for _, part := range want.parts {
		name := part.key
		if _, present := index[name]; present {
			continue
		}
		item, err := m.value(nil, nil, part, shape.Item)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		at, found := index[part.before]
		if part.before == "" {
			at = len(index)
		} else if !found {
			return nil, fmt.Errorf("%s must stand before %s, which is missing", name, part.before)
		}
		if item != nil {
			added[at] = append(added[at], item)
		}
	}
	return added, nil
}

// emptied returns what replaces an empty object or list: nil if the merge emptied it, and live if it was empty before.
func emptied(live any, had int) any {
	if had > 0 {
		return nil
	}
	return live
}

// mismatch handles a live value of an unexpected type. That is an error if something is wanted inside it. Otherwise it
// stays, since nothing is left in it to revert.
func mismatch(live any, want *Want, expected string) (any, error) {
	if want == nil {
		return live, nil
	}
	return nil, errors.New("is not " + expected)
}

// branches lists the wanted keys, then those that only the base has.
func branches(base Base, want *Want) []string {
	keys := make([]string, 0, fewParts)
	for i := 0; want != nil && i < len(want.parts); i++ {
		keys = append(keys, want.parts[i].key)
	}
	for key := range base {
		if want.part(key) == nil {
			keys = append(keys, key)
		}
	}
	return keys
}

func (m merger) spell(o resource.Object, key string) string {
	if !m.fold {
		return key
	}
	if spelled, ok := resource.Spelling(o, key); ok || !m.capital || key == "" {
		return spelled
	}
	return strings.ToUpper(key[:1]) + key[1:]
}
