package gateway

import (
	"cmp"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/lists"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/proxy"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/stringmatch"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// part is a part of a request that a match can test.
type part int

const (
	path part = iota
	httpMethod
	grpcService
	grpcMethod
	header
	queryParam
)

// field is a part, with the name of a header, in lower case, or of a query parameter.
type field struct {
	part part
	name string
}

// match is one match of a rule: all of its conditions must hold. A path prefix counts whole segments.
type match map[field]stringmatch.Match

func (m match) count(p part) int {
	count := 0
	for f := range m {
		if f.part == p {
			count++
		}
	}
	return count
}

func (m match) countExact(p part) (count int) {
	for f, condition := range m {
		if f.part == p && condition.Type == stringmatch.Exact {
			count++
		}
	}
	return count
}

// isCatchAll reports whether m matches every request.
func (m match) isCatchAll() bool {
	urlPath := m[field{part: path}]
	return len(m) == 0 || len(m) == 1 && (urlPath == stringmatch.Prefix.Is("/") || urlPath == stringmatch.Regex.Is(".*"))
}

func (m match) fields() []field {
	return slices.SortedFunc(maps.Keys(m), func(a, b field) int {
		return cmp.Or(cmp.Compare(a.part, b.part), cmp.Compare(a.name, b.name))
	})
}

// and returns the match that takes the requests which meet both. With an error other than stringmatch.ErrDisjoint, some
// request may meet both, but no single match can express that.
func (m match) and(other match) (match, error) {
	both := maps.Clone(m)
	var inexpressible error
	for _, f := range other.fields() {
		narrower, err := f.and(m[f], other[f])
		if errors.Is(err, stringmatch.ErrDisjoint) {
			return nil, err
		}
		both[f], inexpressible = narrower, cmp.Or(inexpressible, err)
	}
	return both, inexpressible
}

// covers reports whether it is certain that m takes every request that both a and b take.
func (m match) covers(a, b match) bool {
	for f, condition := range m {
		if !f.within(a[f], condition) && !f.within(b[f], condition) {
			return false
		}
	}
	return true
}

// within reports whether each value that meets inner is sure to meet outer.
func (f field) within(inner, outer stringmatch.Match) bool {
	if f.part != path || outer.Type != stringmatch.Prefix {
		return inner.Within(outer)
	}
	segments := strings.TrimSuffix(outer.Value, "/") + "/"
	return segments == "/" || inner.Type != stringmatch.Regex && strings.HasPrefix(inner.Value+"/", segments)
}

func (f field) and(a, b stringmatch.Match) (stringmatch.Match, error) {
	switch {
	case a.Type != "" && f.within(a, b):
		return a, nil
	case f.within(b, a):
		return b, nil
	case f.part == path && a.Type != stringmatch.Regex && b.Type != stringmatch.Regex:
		return stringmatch.Match{}, stringmatch.ErrDisjoint
	}
	return a.And(b)
}

var matchTypes = map[string]stringmatch.Type{
	"Exact": stringmatch.Exact, "PathPrefix": stringmatch.Prefix, "RegularExpression": stringmatch.Regex,
}

// matchesOf returns the matches of a rule as they are written. A rule with none takes every request.
func matchesOf(rule any) []resource.Object {
	docs := lists.Map(resource.List(rule, "matches"), func(doc any) resource.Object { return resource.Map(doc) })
	if len(docs) == 0 {
		return []resource.Object{{}}
	}
	return docs
}

// parseMatch reads a match, with the API server's defaults.
func parseMatch(kind *traffic.Kind, doc resource.Object) match {
	m := match{}
	typeOf := func(condition any, fallback string) stringmatch.Type {
		return matchTypes[cmp.Or(resource.String(condition, "type"), fallback)]
	}
	if kind == httpRouteKind {
		m[field{part: path}] = typeOf(doc["path"], "PathPrefix").Is(cmp.Or(resource.String(doc, "path", "value"), "/"))
	}
	if method := resource.String(doc, "method"); method != "" {
		m[field{part: httpMethod}] = stringmatch.Exact.Is(method)
	}
	for p, key := range map[part]string{grpcService: "service", grpcMethod: "method"} {
		if value := resource.String(doc, "method", key); value != "" {
			m[field{part: p}] = typeOf(doc["method"], "Exact").Is(value)
		}
	}
	// Of two conditions on one name, only the first counts.
	for _, item := range slices.Backward(resource.List(doc, "headers")) {
		m[headerField(resource.String(item, "name"))] = typeOf(item, "Exact").Is(resource.String(item, "value"))
	}
	for _, item := range slices.Backward(resource.List(doc, "queryParams")) {
		m[field{queryParam, resource.String(item, "name")}] = typeOf(item, "Exact").Is(resource.String(item, "value"))
	}
	return m
}

func headerField(name string) field { return field{header, strings.ToLower(strings.TrimSpace(name))} }

// applyTo returns base with those conditions of m that differ from it. Its other fields stay as they are. Every type is
// written out, so that the API server has no default to add.
func (m match) applyTo(kind *traffic.Kind, base resource.Object, spelling proxy.Spelling) resource.Object {
	doc, was := resource.Object{}, parseMatch(kind, base)
	maps.Copy(doc, base)
	for _, f := range m.fields() {
		switch condition := m[f]; {
		case condition == was[f]:
		case f.part == path && condition.Type == stringmatch.Exact:
			doc["path"] = resource.Object{"type": "Exact", "value": condition.Value}
		case f.part == path:
			doc["path"] = resource.Object{"type": "PathPrefix", "value": condition.Value}
		case f.part == httpMethod:
			doc["method"] = condition.Value
		case f.part == header:
			others := slices.DeleteFunc(slices.Clone(resource.List(doc, "headers")), func(item any) bool {
				return headerField(resource.String(item, "name")) == f
			})
			doc["headers"] = append(others, headerDoc(f.name, spell(condition, spelling)))
		default:
			doc["method"] = m.grpcMethodDoc()
		}
	}
	return doc
}

func headerDoc(name string, spelled stringmatch.Match) resource.Object {
	if spelled.Type == stringmatch.Exact {
		return resource.Object{"type": "Exact", "name": name, "value": spelled.Value}
	}
	return resource.Object{"type": "RegularExpression", "name": name, "value": spelled.Value}
}

var (
	// anyValue matches a header that is present and not empty.
	anyValue = stringmatch.Regex.Is(".+")

	// globInList matches one glob of a list. A comma ends it, unless a backslash escapes that.
	globInList  = regexp.MustCompile(`(?:\\.|[^,])+`)
	escapeComma = strings.NewReplacer(`\`, `\\`, `,`, `\,`).Replace
)

// spell returns a header's condition as it is written: an exact value, or a regex.
// It anchors each regex, because some proxies look for a match anywhere in the value.
func spell(condition stringmatch.Match, spelling proxy.Spelling) stringmatch.Match {
	value, globs := condition.Value, spelling == proxy.Globs
	asGlob := globs && !strings.ContainsAny(value, "*?") // A glob has no escape for these.
	switch {
	case asGlob && condition == anyValue:
		return stringmatch.Exact.Is("?*")
	case asGlob && condition.Type == stringmatch.Exact:
		return stringmatch.Exact.Is(escapeComma(value))
	case asGlob && condition.Type == stringmatch.Prefix:
		return stringmatch.Exact.Is(escapeComma(value) + "*")
	case globs && condition.Type == stringmatch.Exact:
		return stringmatch.Regex.Is("^" + regexp.QuoteMeta(value) + "$")
	case condition.Type == stringmatch.Exact:
		return condition
	case condition.Type == stringmatch.Prefix:
		return stringmatch.Regex.Is("^" + regexp.QuoteMeta(value) + ".*")
	case spelling == proxy.Lookahead:
		return stringmatch.Regex.Is("^(" + value + ")(?!.)")
	}
	return stringmatch.Regex.Is("^(?:" + value + ")$")
}

// grpcMethodDoc returns the method field of a gRPC match. That has one type for the service and the method, so if one
// is a regex, the other becomes one too.
func (m match) grpcMethodDoc() resource.Object {
	conditions := map[string]stringmatch.Match{
		"service": m[field{part: grpcService}], "method": m[field{part: grpcMethod}],
	}
	isRegex := conditions["service"].Type == stringmatch.Regex || conditions["method"].Type == stringmatch.Regex
	doc := resource.Object{"type": "Exact"}
	for key, condition := range conditions {
		if isRegex && condition.Type == stringmatch.Exact {
			doc[key] = regexp.QuoteMeta(condition.Value)
		} else if condition.Type != "" {
			doc[key] = condition.Value
		}
	}
	if isRegex {
		doc["type"] = "RegularExpression"
	}
	return doc
}
