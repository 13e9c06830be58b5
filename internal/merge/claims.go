package merge

import (
	"maps"
	"slices"
	"strings"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

// AnyList is a Shape's Claim that covers an item and its repeats in the whole object, whichever list holds them.
func AnyList(_ []string, identity string) string {
	name, _, _ := strings.Cut(identity, "#")
	return name
}

// Claims names the list items of the base that the shape has a Claim for.
func (b Base) Claims(shape *Shape) []string {
	var claims []string
	b.WithoutClaims(shape, func(claim string) bool {
		claims = append(claims, claim)
		return false
	})
	return claims
}

// WithoutClaims returns the base less the list items whose claim drop accepts.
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

// ClaimedLists finds those that a document has, outside of embedded JSON.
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
