package istio

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/stringmatch"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

const maxRegex = 1024

var headerName = regexp.MustCompile("^:?[-!#$%&'*+.^_`|~0-9a-z]+$|^@request\\.auth\\.claims")

// parseMatch reads Istio's StringMatch.
func parseMatch(value any) stringmatch.Match {
	for _, how := range []stringmatch.Type{stringmatch.Exact, stringmatch.Prefix, stringmatch.Regex} {
		if text, ok := resource.Get(value, string(how)).(string); ok {
			return how.Is(text)
		}
	}
	return stringmatch.Match{}
}

func matchDoc(m stringmatch.Match) resource.Object {
	if m.Type == "" {
		return resource.Object{}
	}
	return resource.Object{string(m.Type): m.Value}
}

// stepMatch is one alternative of a step. A request must meet all of its conditions.
type stepMatch struct {
	method, path stringmatch.Match
	headers      map[string]stringmatch.Match
}

// stepMatches returns a step's alternatives, or an error if Istio would reject or ignore a condition. As in the
// built-in router, each header of a header step is an alternative of its own.
func stepMatches(route traffic.ManagedRoute) ([]stepMatch, error) {
	var all []stepMatch
	for _, header := range route.Headers {
		headers := map[string]stringmatch.Match{header.HeaderName: stringmatch.Of(header.HeaderValue)}
		all = append(all, stepMatch{headers: headers})
	}
	for _, match := range route.Mirror {
		step := stepMatch{method: stringmatch.Of(match.Method), path: stringmatch.Of(match.Path)}
		step.headers = map[string]stringmatch.Match{}
		for name, value := range match.Headers {
			step.headers[name] = stringmatch.Of(&value)
		}
		all = append(all, step)
	}
	var errs []error
	for _, step := range all {
		errs = append(errs, step.method.Check(maxRegex), step.path.Check(maxRegex))
		for name, value := range step.headers {
			errs = append(errs, value.Check(maxRegex))
			// Istio documents that it ignores these four, which would widen the route.
			if name := headerKey(name); !headerName.MatchString(name) ||
				slices.Contains([]string{"uri", "scheme", "method", "authority"}, name) {
				errs = append(errs, fmt.Errorf("%q cannot be matched as a header", name))
			}
		}
	}
	return all, errors.Join(errs...)
}

// headerKey returns a header's name in lower case, as Istio asks. A JWT claim keeps its case.
func headerKey(name string) string {
	name = strings.TrimSpace(name)
	if strings.HasPrefix(name, "@") {
		return name
	}
	return strings.ToLower(name)
}

// narrow returns a base route's match block with the step's conditions added. With keepURI, for a route whose rewrite
// depends on its uri, the step's path is matched through the :path header instead.
func (step stepMatch) narrow(block resource.Object, keepURI bool) (resource.Object, error) {
	narrowed, headers := resource.Object{}, resource.Object{}
	maps.Copy(narrowed, block)
	maps.Copy(headers, resource.Map(block, "headers"))
	add := func(into resource.Object, key string, m stringmatch.Match) error {
		key, _ = resource.Spelling(into, key)
		both, err := m.And(parseMatch(into[key]))
		if err != nil {
			return fmt.Errorf("%s: %w", key, err)
		}
		into[key] = matchDoc(both)
		return nil
	}

	var errs []error
	for _, name := range slices.Sorted(maps.Keys(step.headers)) {
		errs = append(errs, add(headers, headerKey(name), step.headers[name]))
	}
	if step.method.Type != "" {
		errs = append(errs, add(narrowed, "method", step.method))
	}
	if base := parseMatch(block["uri"]); step.path.Type != "" {
		both, err := step.path.And(base)
		switch folded := block["ignoreUriCase"] == true; {
		case errors.Is(err, stringmatch.ErrDisjoint) && !folded:
			errs = append(errs, err)
		case err == nil && both == base && !folded:
		case err == nil && !keepURI && !folded:
			narrowed["uri"] = matchDoc(both)
		default:
			errs = append(errs, add(headers, ":path", withQuery(step.path)))
		}
	}
	if len(headers) > 0 {
		narrowed["headers"] = headers
	}
	return narrowed, errors.Join(errs...)
}
