package gateway

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/lists"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/proxy"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/stringmatch"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

var (
	headerName = regexp.MustCompile("^[-!#$%&'*+.^_`|~0-9a-z]{1,256}$")
	grpcPath   = regexp.MustCompile(`^/(?:((?:\.?[A-Za-z_]\w*)+)(?:/([A-Za-z_]\w*)?)?)?$`)

	// The CRD takes a path that pathCharacters matches, and pathNotNormal does not.
	pathCharacters = regexp.MustCompile(`^/(?:[-\w/.~!$&'()*+,;=:@]|%[[:xdigit:]]{2})*$`)
	pathNotNormal  = regexp.MustCompile(`//|/\.\.?(?:/|$)|%2[fF]`)

	httpMethods = lists.Map(strings.Fields("GET HEAD POST PUT DELETE CONNECT OPTIONS TRACE PATCH"), stringmatch.Exact.Is)
)

// stepMatches returns a step's matches. A request belongs to the step if it meets any of them.
func stepMatches(kind *traffic.Kind, step traffic.ManagedRoute) ([]match, error) {
	if step.Percentage < 0 || step.Percentage > 100 {
		return nil, fmt.Errorf("percentage %d is not from 0 to 100", step.Percentage)
	}
	if len(step.Mirror) == 0 {
		return headerMatches(step.Headers)
	}
	var all []match
	for _, given := range step.Mirror {
		matches, err := mirrorMatches(kind, given)
		if err != nil {
			return nil, err
		}
		all = append(all, matches...)
	}
	return all, nil
}

// headerMatches returns matches that require every header of a step, as the Gateway API plugin does. One match cannot
// name a header twice, so each value of a header gets a match of its own.
func headerMatches(headers []v1alpha1.HeaderRoutingMatch) ([]match, error) {
	values := map[field][]stringmatch.Match{}
	var order []field
	for _, given := range headers {
		f, condition, err := headerCondition(given.HeaderName, given.HeaderValue)
		if err != nil {
			return nil, err
		}
		order = lists.AppendNew(order, f)
		values[f] = append(values[f], condition)
	}
	matches := []match{{}}
	for _, f := range order {
		matches = multiply(matches, f, values[f])
		if len(matches) > maxRuleMatches {
			return nil, fmt.Errorf("its values make more than %d matches", maxRuleMatches)
		}
	}
	return matches, nil
}

// multiply returns each match once with each of some conditions.
func multiply(matches []match, f field, conditions []stringmatch.Match) []match {
	var product []match
	for _, m := range matches {
		for _, condition := range conditions {
			narrowed := maps.Clone(m)
			narrowed[f] = condition
			product = append(product, narrowed)
		}
	}
	return product
}

func headerCondition(name string, value *v1alpha1.StringMatch) (field, stringmatch.Match, error) {
	f, condition := headerField(name), cmp.Or(stringmatch.Of(value), anyValue)
	if !headerName.MatchString(f.name) {
		return f, condition, fmt.Errorf("%.80q cannot be matched as a header", name)
	}
	if len(spell(condition, proxy.Lookahead).Value) > maxHeaderValue {
		return f, condition, fmt.Errorf("the value of header %s is longer than %d bytes", f.name, maxHeaderValue)
	}
	return f, condition, condition.Check(maxHeaderValue)
}

// mirrorMatches converts one match of a mirror step. A rule can match only an exact method, so each gets its own.
func mirrorMatches(kind *traffic.Kind, given v1alpha1.RouteMatch) ([]match, error) {
	m := match{}
	for _, name := range slices.Sorted(maps.Keys(given.Headers)) {
		f, condition, err := headerCondition(name, new(given.Headers[name]))
		if err != nil {
			return nil, err
		}
		m[f] = condition
	}
	method, urlPath := stringmatch.Of(given.Method), stringmatch.Of(given.Path)
	if urlPath.Type == stringmatch.Regex {
		return nil, errors.New("its path is a regex, and each Gateway ranks those differently")
	}
	if err := method.Check(maxHeaderValue); err != nil {
		return nil, err
	}
	if kind == grpcRouteKind {
		return grpcMatches(m, method, urlPath), nil
	}
	if urlPath.Type != "" {
		if !pathCharacters.MatchString(urlPath.Value) || pathNotNormal.MatchString(urlPath.Value) ||
			len(urlPath.Value) > maxPath {
			return nil, fmt.Errorf("its path %.80q is not an absolute, normalized URL path of up to %d bytes",
				urlPath.Value, maxPath)
		}
		m[field{part: path}] = urlPath
	}
	methods := lists.Filter(httpMethods, func(known stringmatch.Match) bool { return known.Within(method) })
	if len(methods) == len(httpMethods) {
		return []match{m}, nil
	}
	return multiply([]match{m}, field{part: httpMethod}, methods), nil
}

// grpcMatches adds a path, read as /service/method, to m. It returns nil if no gRPC request, which is a POST, can
// match.
func grpcMatches(m match, method, urlPath stringmatch.Match) []match {
	names := grpcPath.FindStringSubmatch(cmp.Or(urlPath.Value, "/"))
	if !stringmatch.Exact.Is("POST").Within(method) || names == nil ||
		urlPath.Type == stringmatch.Exact && names[2] == "" {
		return nil
	}
	for p, name := range map[part]string{grpcService: names[1], grpcMethod: names[2]} {
		if name != "" {
			m[field{part: p}] = stringmatch.Exact.Is(name)
		}
	}
	return []match{m}
}
