package traefik

import (
	"cmp"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"golang.org/x/net/http/httpguts"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/lists"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/stringmatch"
)

const maxRegex = 4096

// withHeaders returns a route's match for the requests that have every header of a step.
// Of several values for one header, any will do.
func withHeaders(route any, headers []v1alpha1.HeaderRoutingMatch) (string, error) {
	match, matcher := resource.String(route, "match"), "Header"
	if parseMatch(route) == nil { // Only a whole expression is safe to put in parentheses.
		return "", errors.New("its match does not parse")
	}
	if resource.String(route, "syntax") == "v2" {
		matcher = "Headers"
	}
	var names []string
	values := map[string][]string{}
	for _, header := range headers {
		name := strings.ToLower(strings.TrimSpace(header.HeaderName))
		if !httpguts.ValidHeaderFieldName(name) || name == "host" {
			return "", fmt.Errorf("%.80q cannot be matched as a header", header.HeaderName)
		}
		value := cmp.Or(stringmatch.Of(header.HeaderValue), stringmatch.Regex.Is(".+"))
		if err := value.Check(maxRegex); err != nil {
			return "", err
		}
		var call string
		switch value.Type {
		case stringmatch.Prefix:
			call = fmt.Sprintf("%sRegexp(%q, %q)", matcher, name, "^"+regexp.QuoteMeta(value.Value))
		case stringmatch.Exact:
			call = fmt.Sprintf("%s(%q, %q)", matcher, name, value.Value)
		default: // Traefik looks for a regex anywhere in the value.
			call = fmt.Sprintf("%sRegexp(%q, %q)", matcher, name, "^(?:"+value.Value+")$")
		}
		names, values[name] = lists.AppendNew(names, name), append(values[name], call)
	}
	parts := lists.Map(names, func(name string) string { return strings.Join(values[name], " || ") })
	return "(" + strings.TrimSpace(match) + ") && (" + strings.Join(parts, ") && (") + ")", nil
}

// parseMatch reads a route's match as Traefik does, with Go's parser. It gives nil for one that does not parse.
func parseMatch(route any) ast.Expr {
	expr, err := parser.ParseExpr(resource.String(route, "match"))
	if err != nil {
		return nil
	}
	return expr
}

// hostsOf returns the hosts that a route's match names.
func hostsOf(route any) (hosts []string) {
	match := parseMatch(route)
	if match == nil {
		return nil
	}
	for node := range ast.Preorder(match) {
		expr, _ := node.(ast.Expr)
		if part, conditions := conditionsOf(expr); part == "host" {
			hosts = append(hosts, lists.Map(conditions, func(host stringmatch.Match) string { return host.Value })...)
		}
	}
	return hosts
}

// disjoint reports whether it is certain that no request meets two matches.
func disjoint(a, b ast.Expr) bool {
	a, b = ast.Unparen(a), ast.Unparen(b)
	for _, pair := range [][2]ast.Expr{{a, b}, {b, a}} {
		if either, ok := pair[0].(*ast.BinaryExpr); ok && either.Op == token.LOR {
			return disjoint(either.X, pair[1]) && disjoint(either.Y, pair[1])
		}
	}
	for _, pair := range [][2]ast.Expr{{a, b}, {b, a}} {
		if both, ok := pair[0].(*ast.BinaryExpr); ok && both.Op == token.LAND {
			return disjoint(both.X, pair[1]) || disjoint(both.Y, pair[1])
		}
	}
	part, ours := conditionsOf(a)
	otherPart, theirs := conditionsOf(b)
	return part != "" && part == otherPart && !slices.ContainsFunc(ours, func(one stringmatch.Match) bool {
		return slices.ContainsFunc(theirs, func(other stringmatch.Match) bool {
			_, err := one.And(other)
			return !errors.Is(err, stringmatch.ErrDisjoint)
		})
	})
}

// matchers are those that test a part of which a request has only one, so that two of them can exclude each other.
var matchers = map[string]struct {
	part string
	stringmatch.Type
}{
	"host": {"host", stringmatch.Exact}, "method": {"method", stringmatch.Exact},
	"path": {"path", stringmatch.Exact}, "pathprefix": {"path", stringmatch.Prefix},
}

// conditionsOf returns the part of a request that a matcher asks about, and the conditions of which it must meet one.
// The part is empty for any other expression, and for a value with a wildcard or a variable.
func conditionsOf(expr ast.Expr) (part string, conditions []stringmatch.Match) {
	call, ok := expr.(*ast.CallExpr)
	if !ok {
		return "", nil
	}
	matcher := matchers[strings.ToLower(fmt.Sprint(call.Fun))]
	for _, arg := range call.Args {
		literal, ok := arg.(*ast.BasicLit)
		if !ok || strings.ContainsAny(literal.Value, "*{") {
			return "", nil
		}
		value, _ := strconv.Unquote(literal.Value)
		if matcher.part != "path" {
			value = strings.TrimSuffix(strings.ToLower(value), ".")
		}
		conditions = append(conditions, matcher.Is(value))
	}
	return matcher.part, conditions
}
