package merge

import (
	"slices"
	"strconv"
	"strings"
)

// Shape tells the merge where a document holds lists and embedded JSON. A nil
// Shape is a plain object.
type Shape struct {
	// Field gives the shape of an object's member.
	Field func(key string) *Shape
	// Identity makes this a list, and names an item. Records store these names.
	Identity func(item any) string
	// Claim, if set, names what an owner claims by writing the item with this
	// identity in the list at path. Records store these names.
	Claim func(path []string, identity string) string
	// Item is the shape of a list's items.
	Item *Shape
	// Embedded makes this a string that holds JSON whose keys ignore case.
	Embedded *Shape

	members map[string]*Shape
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

// Identities names each item of a list. Repeats get "#2", "#3" and so on.
func (s *Shape) Identities(list []any) []string {
	names := make([]string, len(list))
	seen := make(map[string]int, len(list))
	for i, item := range list {
		name := s.Identity(item)
		// An item's own name may look like a repeat's.
		for seen[name]++; seen[name] > 1; seen[name]++ {
			name += "#" + strconv.Itoa(seen[name])
		}
		names[i] = name
	}
	return names
}

func (s *Shape) field(key string) *Shape {
	if s == nil || s.Field == nil {
		return nil
	}
	return s.Field(key)
}

// Members lists the shapes that these have for a key, as a document spells it. With fold, its case does not matter.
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
