package merge

import (
	"maps"
	"slices"
	"strings"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

// AnyList is a function for Shape.Claim. Its claim covers an item and its repeats in every list of the object.
func AnyList(_ []string, identity string) string {
	name, _, _ := strings.Cut(identity, "#")
	return name
}

// Claims returns the claim of each list item in the base whose shape has a Claim.
func (b Base) Claims(shape *Shape) []string {
	var claims []string
	b.WithoutClaims(shape, func(claim string) bool {
		claims = append(claims, claim)
		return false
	})
	return claims
}

// WithoutClaims returns the base without the list items for whose claim drop returns true.
func (b Base) WithoutClaims(shape *Shape, drop func(claim string) bool) Base {
	return b.withoutClaims(shape, nil, drop)
}

func (b Base) withoutClaims(shape *Shape, path []string, drop func(claim string) bool) Base {
	if shape == nil || len(b) == 0 {
		return b
	}
	if shape.Embedded != nil {
		return b.withoutClaims(shape.Embedded, path, drop)
	}
	rest := maps.Clone(b)
	for key := range b {
		if shape.Claim != nil && drop(shape.Claim(path, key)) {
			delete(rest, key)
		} else if branch := b.In(key); len(branch) > 0 {
			branch = branch.withoutClaims(shape.field(key), append(slices.Clip(path), key), drop)
			rest[key] = map[string]any(branch)
			if len(branch) == 0 {
				delete(rest, key)
			}
		}
	}
	if len(rest) == 0 {
		return nil
	}
	return rest
}

// ClaimedList is a list whose items can be claimed.
type ClaimedList struct {
	*Shape
	Path  []string
	Items []any
}

// ClaimedLists returns each such list of a document, outside of embedded JSON.
func (s *Shape) ClaimedLists(doc any, path ...string) (found []ClaimedList) {
	switch {
	case s == nil:
	case s.Claim != nil && doc != nil:
		return []ClaimedList{{s, slices.Clone(path), resource.List(doc)}}
	case s.Identity != nil:
		for i, key := range s.Identities(resource.List(doc)) {
			found = append(found, s.Item.ClaimedLists(resource.List(doc)[i], append(path, key)...)...)
		}
	default:
		for _, key := range slices.Sorted(maps.Keys(s.members)) {
			found = append(found, s.members[key].ClaimedLists(resource.Get(doc, key), append(path, key)...)...)
		}
	}
	return found
}
