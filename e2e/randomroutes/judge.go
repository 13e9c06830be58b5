// Package randomroutes makes seeded random routes with a header step, and has the built binary plan them.
// A test gives them to a real proxy before and after the step, and Judge compares the answers.
//
// It is a module without dependencies, because e2e and e2e/istio need different versions of Kubernetes.
package randomroutes

import (
	"bytes"
	"encoding/json"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// Case is a Rollout with a header step and no weight, with the objects around it.
type Case struct {
	Name string
	// Before and After are the routes without and with the step, in YAML. The first is the Rollout's.
	Before, After []string
	// Gateway is the Gateway of the routes, if they have one.
	Gateway string
	// plan is what only the planning needs.
	plan []string
}

// Request is all that the generated matches can ask about. Path has the query.
type Request struct {
	Host, Method, Path string
	Header             map[string]string
}

// Requests returns each kind of request that the generated matches can tell apart.
func Requests() (requests []Request) {
	for _, host := range []string{"a.example.com", "shop.example.com", "else.example.com", "else.test"} {
		for _, path := range []string{"/", "/a", "/a/", "/ab", "/a/b", "/a/b/c"} {
			for bits := range 16 {
				requests = append(requests, Request{
					Host: host, Method: []string{"GET", "POST"}[bits&1], Path: path + []string{"", "?q=1"}[bits>>1&1],
					Header: []map[string]string{
						{}, {"x-team": "qa"}, {"x-user": "beta"}, {"x-user": "beta", "x-team": "qa"},
					}[bits>>2],
				})
			}
		}
	}
	return requests
}

// Answer says which rule took a request.
type Answer struct {
	// Rule is the number that marks a rule and its copies, or 0 for none. See ruleNumber.
	Rule int
	// Canary is true for a copy, since the canary has no weight.
	Canary bool
}

const rulesPerRoute = 10

// ruleNumber is below rulesPerRoute for the rules of the Rollout's route.
func ruleNumber(route, rule int) int { return route*rulesPerRoute + rule + 1 }

var refusal = regexp.MustCompile(`would take requests from|cannot be added to the matches|the quota is`)

// Accepted plans each case, and returns those whose step is neither refused nor warned of.
// There must be enough of both kinds.
func Accepted(t *testing.T, binary, namespace string, cases []Case) (accepted []Case) {
	t.Helper()
	for _, c := range cases {
		var stderr bytes.Buffer
		cmd := exec.CommandContext(t.Context(), binary, "plan", "-f", "-", "-n", namespace, "--step", "1", "-o", "json")
		input := strings.Join(slices.Concat(c.plan, c.Before, []string{c.Gateway}), "\n---\n")
		cmd.Stdin, cmd.Stderr = strings.NewReader(input), &stderr
		out, err := cmd.Output()
		if refusal.Match(stderr.Bytes()) {
			continue
		}
		var list struct{ Items []json.RawMessage }
		if err != nil || json.Unmarshal(out, &list) != nil || len(list.Items) != 1 {
			t.Fatalf("planning gives %v\n%s%s\nfor\n%s", err, &stderr, out, input)
		}
		// A running plugin would clean up after a Rollout that only a record names.
		planned := strings.Replace(string(list.Items[0]), "rollouts.argoproj.io/lanekeeper", "example.com/record", 1)
		c.After = append([]string{planned}, c.Before[1:]...)
		accepted = append(accepted, c)
	}
	t.Logf("%d of %d cases are accepted", len(accepted), len(cases))
	if len(accepted) < len(cases)/4 || len(cases)-len(accepted) < max(1, len(cases)/20) {
		t.Error("too few cases are accepted, or too few refused, to show much")
	}
	return accepted
}

// Judge fails if a rule of the Rollout's route, or its copy, has a request that was not that rule's before the step.
// The answers are those to Requests, for each case.
func Judge(t *testing.T, cases []Case, before, after [][]Answer) {
	t.Helper()
	requests, withCopies := Requests(), 0
	for i, c := range cases {
		for j, request := range requests {
			was, is := before[i][j], after[i][j]
			isOurs := is.Rule > 0 && is.Rule < rulesPerRoute
			if isOurs && is.Rule != was.Rule || is.Canary && request.Header["x-user"] == "" {
				t.Errorf("%+v went to %+v, and now goes to %+v, with\n%s", request, was, is,
					strings.Join(slices.Concat(c.plan[:1], c.Before, []string{c.Gateway}), "\n---\n"))
				break
			}
		}
		if slices.ContainsFunc(after[i], func(a Answer) bool { return a.Canary }) {
			withCopies++
		}
	}
	t.Logf("a copy gets requests in %d of them", withCopies)
	if withCopies < len(cases)/2 {
		t.Error("too few copies get a request to show much")
	}
}
