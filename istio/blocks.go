package istio

import (
	"errors"
	"slices"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/lists"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/stringmatch"
)

// A block is one entry of a route's match. A request must meet all of one block's conditions.

var (
	valueConditions = []string{"uri", "method", "authority", "scheme"}
	namedConditions = []string{"headers", "queryParams"}
	// otherConditions are compared whole.
	otherConditions = []string{
		"port", "gateways", "sourceLabels", "sourceNamespace", "withoutHeaders", "sniHosts", "destinationSubnets",
	}

	everyBlock = []any{resource.Object{}}
)

// blocksOf returns a route's match blocks. A route without a match has one that takes every request.
func blocksOf(route any) []any {
	if blocks := resource.List(route, "match"); len(blocks) > 0 {
		return blocks
	}
	return everyBlock
}

// condition returns one of a block's valueConditions. A uri that matches every path counts as no condition.
func condition(block any, key string) stringmatch.Match {
	m := parseMatch(resource.Get(block, key))
	if key == "uri" && (m == stringmatch.Prefix.Is("/") || m == stringmatch.Regex.Is(".*")) {
		return stringmatch.Match{}
	}
	return m
}

var routeURIs resource.Memo[[]stringmatch.Match]

func urisOf(route any) []stringmatch.Match {
	return lists.Map(blocksOf(route), func(block any) stringmatch.Match { return condition(block, "uri") })
}

// isCatchAll reports whether a gateway moves a block behind those of other VirtualServices.
func isCatchAll(block any) bool {
	return !slices.ContainsFunc(valueConditions, func(key string) bool { return condition(block, key).Type != "" }) &&
		len(resource.Map(block, "headers"))+len(resource.Map(block, "withoutHeaders"))+
			len(resource.Map(block, "queryParams")) == 0
}

// covers reports whether it is certain that outer takes every request of inner.
func covers(outer, inner any) bool {
	for _, key := range valueConditions {
		if !condition(inner, key).Within(condition(outer, key)) {
			return false
		}
	}
	for _, key := range namedConditions {
		for name, value := range resource.Map(outer, key) {
			own := resource.Get(inner, key, name)
			if own == nil || !parseMatch(own).Within(parseMatch(value)) {
				return false
			}
		}
	}
	for _, key := range otherConditions {
		if value := resource.Get(outer, key); value != nil && !resource.Equal(value, resource.Get(inner, key)) {
			return false
		}
	}
	return !ignoresCase(inner) || ignoresCase(outer) || condition(outer, "uri").Type == ""
}

// overlaps reports whether some request may meet both blocks.
func overlaps(a, b any) bool {
	disjoint := func(a, b stringmatch.Match) bool {
		_, err := a.And(b)
		return errors.Is(err, stringmatch.ErrDisjoint)
	}
	for _, key := range valueConditions {
		if disjoint(condition(a, key), condition(b, key)) && (key != "uri" || !ignoresCase(a) && !ignoresCase(b)) {
			return false
		}
	}
	for _, key := range namedConditions {
		for name, value := range resource.Map(a, key) {
			if disjoint(parseMatch(value), parseMatch(resource.Get(b, key, name))) {
				return false
			}
		}
	}
	return !portsDiffer(a, b)
}

func ignoresCase(block any) bool { return resource.Get(block, "ignoreUriCase") == true }

func portsDiffer(a, b any) bool {
	first, second := resource.Int(a, "port"), resource.Int(b, "port")
	return first != 0 && second != 0 && first != second
}
