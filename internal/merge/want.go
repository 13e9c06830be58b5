package merge

import (
	"maps"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

// Want is what one owner wants in a document: a tree whose branches are the
// keys of objects and the identities of list items. The zero value wants nothing.
type Want struct {
	whole  bool // value replaces what is there; a nil value removes it
	value  any
	undo   any // as in Base
	before string
	// anySize lifts the limits on embedded JSON.
	anySize bool

	key   string
	parts []*Want
	// index speeds up part once there are more than fewParts. Most branches have one or two, and need none.
	index map[string]*Want
}

const fewParts = 8

// In returns the branch at path, adding it if need be.
func (w *Want) In(path ...string) *Want {
	for _, key := range path {
		next := w.part(key)
		if next == nil {
			next = &Want{key: key}
			w.add(next)
		}
		w = next
	}
	return w
}

func (w *Want) add(part *Want) {
	w.parts = append(w.parts, part)
	if len(w.parts) <= fewParts {
		return
	}
	if w.index == nil {
		w.index = map[string]*Want{}
	}
	for _, part := range w.parts[len(w.index):] {
		w.index[part.key] = part
	}
}

// part returns the branch at key, or nil if there is none.
func (w *Want) part(key string) *Want {
	switch {
	case w == nil:
		return nil
	case w.index != nil:
		return w.index[key]
	}
	for _, part := range w.parts {
		if part.key == key {
			return part
		}
	}
	return nil
}

// Set asks for exactly this value, or with nil for its removal. The value stays when it is no longer wanted, unless
// Own or Restore says otherwise.
func (w *Want) Set(value any) *Want {
	w.whole, w.value = true, value
	return w
}

// Drop asks for the value to be removed.
func (w *Want) Drop() *Want { return w.Set(nil) }

// Own marks the branch for removal once it is no longer wanted.
func (w *Want) Own() *Want {
	w.undo = true
	return w
}

// Restore sets the value that is put in place once this one is no longer wanted. Call it after Set.
func (w *Want) Restore(rest any) *Want {
	switch {
	case resource.Equal(w.value, rest):
		w.undo = nil
	case rest == nil:
		w.undo = true
	default:
		w.undo = []any{rest}
	}
	return w
}

// Before places a new list item right before another, instead of last.
func (w *Want) Before(identity string) *Want {
	w.before = identity
	return w
}

// AnySize lifts the limits on the size and depth of embedded JSON, so that they cannot stop an abort.
func (w *Want) AnySize() *Want {
	w.anySize = true
	return w
}

// Has reports whether there is a branch at key, below path.
func (w *Want) Has(path []string, key string) bool {
	for _, name := range path {
		w = w.part(name)
	}
	return w.part(key) != nil
}

// Base returns the base for the next merge, which says how to revert this one.
func (w *Want) Base() Base {
	if w == nil {
		return nil
	}
	var base Base
	for _, part := range w.parts {
		undo := part.undo
		if undo == nil {
			below := part.Base()
			if below == nil {
				continue
			}
			undo = map[string]any(below)
		}
		if base == nil {
			base = make(Base, len(w.parts))
		}
		base[part.key] = undo
	}
	return base
}

// Base is what an owner applied last, kept as the way to revert it. Under a
// key, true means "remove", [v] means "put v back", and an object goes deeper.
type Base map[string]any

// In returns the part of the base below path.
func (b Base) In(path ...string) Base {
	for _, key := range path {
		b, _ = b[key].(map[string]any)
	}
	return b
}

// Owns reports whether reverting would remove key.
func (b Base) Owns(key string) bool { return b[key] == true }

// Has reports whether reverting would touch key.
func (b Base) Has(key string) bool { return b[key] != nil }

// Without returns the base without anything that other would revert too.
func (b Base) Without(other Base) Base {
	rest := Base{}
	for key, undo := range b {
		if !other.Has(key) {
			rest[key] = undo
		} else if b.In(key) != nil && other.In(key) != nil {
			rest[key] = map[string]any(b.In(key).Without(other.In(key)))
		}
	}
	return rest
}

// With returns the base plus what only other has.
func (b Base) With(other Base) Base {
	if len(other) == 0 {
		return b
	}
	both := maps.Clone(other)
	for key, undo := range b {
		both[key] = undo
		if b.In(key) != nil {
			both[key] = map[string]any(b.In(key).With(other.In(key)))
		}
	}
	return both
}
