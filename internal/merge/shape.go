package merge

import (
	"slices"
	"strings"
	"sync/atomic"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

// Shape tells the merge where a document holds lists and embedded JSON. A nil
// Shape is a plain object.
type Shape struct {
	// Field gives the shape of an object's member.
	Field func(key string) *Shape
	// Identity makes this a list, and names an item by its content alone. Records store these names, so they must never
	// change. Package record lists them.
	Identity func(item any) string
	// Claim, if set, returns what a Rollout comes to own by writing the item with this identity in the list at path.
	// Records store these names too.
	Claim func(path []string, identity string) string
	// Item is the shape of a list's items.
	Item *Shape
	// Embedded makes this a string that holds JSON whose keys ignore case.
	Embedded *Shape

	members map[string]*Shape
	// These cache the identities of recent long lists. A plan sees each list with its Rollout's routes and without.
	identities resource.Memo[string]
	recent     [8]atomic.Pointer[naming]
	named      atomic.Uint32
}

// Fields is the shape of an object with these members.
func Fields(members map[string]*Shape) *Shape {
	return &Shape{Field: func(key string) *Shape { return members[key] }, members: members}
}

// At is the shape of nested objects that hold s at path.
func (s *Shape) At(path ...string) *Shape {
	for _, key := range slices.Backward(path) {
		s = Fields(map[string]*Shape{key: s})
	}
	return s
}

// field gives the shape of an object's member, or of a list's item.
func (s *Shape) field(key string) *Shape {
	switch {
	case s == nil:
		return nil
	case s.Field == nil:
		return s.Item
	}
	return s.Field(key)
}

// Members returns the shape that each of these shapes has for a key. With fold, the key's case does not matter.
func Members(shapes []*Shape, key string, fold bool) []*Shape {
	return below(shapes, func(s *Shape) *Shape {
		for name, shape := range s.members {
			if fold && strings.EqualFold(name, key) {
				return shape
			}
		}
		return s.field(key)
	})
}
