package e2e

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/conformance"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/harness"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/randomroutes"
)

func TestNoRandomCopyTakesAnotherRulesRequestOnTraefik(t *testing.T) {
	ns := parallel(t)
	traefik := conformance.StartGateway(t, cluster, ns)
	ns.Apply(harness.BackendYAML("other"), harness.BackendYAML("web-stable"), harness.BackendYAML("web-canary"))
	cases := randomroutes.Accepted(t, cluster.Binary(), ns.Name,
		randomroutes.SharedHTTPRoutes(75, "traefik.io/gateway-controller", conformance.GatewayName))

	// Traefik learns of routes in order, so it has all that were written before one that it serves.
	observe := func(last string) (answers [][]randomroutes.Answer) {
		ns.Apply(conformance.RouteYAML(harness.HTTPRoute, last, `[{backendRefs: [
  {name: other, port: 80}, {name: web-stable, port: 80}, {name: web-canary, port: 80}]}]`))
		traefik.AwaitAnswers(requestTo(last), harness.Split{"other": 1, "web-stable": 1, "web-canary": 1})
		for _, c := range cases {
			answers = append(answers, askTraefik(t, traefik, c.Name))
		}
		return answers
	}
	// The API server gives each route its age.
	stored := regexp.MustCompile(`, creationTimestamp: "[^"]*"|"creationTimestamp": "[^"]*",`)
	for _, c := range cases {
		for _, route := range c.Before {
			ns.Apply(stored.ReplaceAllString(route, ""))
		}
	}
	before := observe("before")
	for _, c := range cases {
		ns.Apply(stored.ReplaceAllString(c.After[0], ""))
	}
	randomroutes.Judge(t, cases, before, observe("after"))
}

func askTraefik(t *testing.T, traefik *conformance.Traefik, name string) (answers []randomroutes.Answer) {
	t.Helper()
	for _, r := range randomroutes.Requests() {
		request := conformance.Request{Method: r.Method, Host: r.Host, Path: r.Path}.With(randomroutes.CaseHeader, name)
		for header, value := range r.Header {
			request = request.With(header, value)
		}
		answer, err := traefik.Send(request)
		if err != nil && !strings.HasPrefix(err.Error(), "404") {
			t.Fatalf("%+v: %v", request, err)
		}
		rule, _ := strconv.Atoi(strings.TrimPrefix(answer.Path, "/")) // It is 0 for a 404.
		answers = append(answers, randomroutes.Answer{Rule: rule, Canary: answer.Service == "web-canary"})
	}
	return answers
}

// Each case has two load balancers, so that a status shows when each has all of its rules.
func TestNoRandomCopyTakesAnotherRulesRequestOnTheRealLBC(t *testing.T) {
	ns := parallel(t)
	moto := conformance.StartMoto(t, cluster)
	cases := randomroutes.Accepted(t, cluster.Binary(), ns.Name, randomroutes.Ingresses(10, conformance.LBCClass))
	ns.Apply(harness.ServiceYAML("web-stable", "web"), harness.ServiceYAML("web-canary", "web"))
	for _, c := range cases {
		for i := range c.Before {
			ns.Apply(strings.ReplaceAll(c.Before[i], c.Name, "before-"+c.Name))
			ns.Apply(c.After[i])
		}
	}
	conformance.StartLBC(t, cluster, ns, moto)
	observe := func(prefix string) (answers [][]randomroutes.Answer) {
		for _, c := range cases {
			var lb conformance.LoadBalancer
			ns.Await("the load balancer of "+c.Name, func() (err error) {
				lb, err = moto.LoadBalancer(ns, prefix+c.Name+"-0")
				return err
			})
			answers = append(answers, askListener(lb.Rules))
		}
		return answers
	}
	randomroutes.Judge(t, cases, observe("before-"), observe(""))
}

// askListener reads listener rules as AWS documents them. All paths of the action count as one rule.
func askListener(rules []string) (answers []randomroutes.Answer) {
	for _, r := range randomroutes.Requests() {
		path, query, _ := strings.Cut(r.Path, "?")
		parts := map[string]string{
			"host": r.Host, "path": path, "method": r.Method, "?q": strings.TrimPrefix(query, "q="),
			"x-user": r.Header["x-user"], "x-team": r.Header["x-team"],
		}
		var answer randomroutes.Answer
		for _, rule := range rules {
			conditions, action, _ := strings.Cut(rule, " -> ")
			if slices.ContainsFunc(strings.Fields(conditions), func(c string) bool { return !holds(c, parts) }) {
				continue
			}
			if action != "fixed-response" {
				answer = randomroutes.Answer{Rule: 1, Canary: !strings.Contains(action, "web-stable")}
			}
			break
		}
		answers = append(answers, answer)
	}
	return answers
}

var globsAsRegex = strings.NewReplacer(".", `\.`, "*", ".*", ",", "|")

func holds(condition string, parts map[string]string) bool {
	part, pattern, isRegex := strings.Cut(condition, "~")
	if !isRegex {
		part, pattern, _ = strings.Cut(condition, "=")
		pattern = fmt.Sprintf("^(%s)$", globsAsRegex.Replace(pattern))
	}
	return regexp.MustCompile(pattern).MatchString(parts[part])
}
