package routertest_test

import (
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/config"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/plan"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/record"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/routertest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/routertest/toy"
)

const (
	atRest     = "main: web-stable 100, web-canary 0"
	atSixty    = "main: web-stable 40, web-canary 60"
	renamed    = "primary: web-stable 40, web-canary 60"
	drained    = "primary: web-stable 100, web-canary 0"
	teamsOwn   = "; own: web-stable 80, web-canary 20"
	headerStep = "{setHeaderRoute: {name: beta, match: [{headerName: x-beta, headerValue: {exact: sure}}]}}"
)

type scenario struct {
	needs need
	// only, if set, begins the names of the routers whose own feature the scenario is about.
	only string
	play func(s *scene)
}

// scenarios run on every router whose proxy has what they need, so that a fix cannot reach just one.
var scenarios = map[string]scenario{
	"a step and an abort": {0, "", func(s *scene) {
		s.write(atRest).step(60).want(atSixty).abort().want(atRest)
	}},
	"an abort without the record": {0, "", func(s *scene) {
		s.write(atRest).step(60).stripRecords().abort().want(atRest)
	}},
	"another backend keeps its weight": {lists, "", func(s *scene) {
		s.write("main: legacy 20, web-stable 80, web-canary 0").step(50).want("main: legacy 20, web-stable 40, web-canary 40")
		s.abort().want("main: legacy 20, web-stable 80, web-canary 0")
	}},
	"a rule that the config does not name stays": {lists | namedRules, "", func(s *scene) {
		s.write(atRest + teamsOwn).step(60).want(atSixty + teamsOwn).abort().want(atRest + teamsOwn)
	}},
	"a lone backend stays": {lists | severalRules | unnamedRules, "", func(s *scene) {
		s.rule = ""
		s.write(atRest + "; preview: web-canary 100").step(60).abort().want(atRest + "; preview: web-canary 100")
	}},
	"an omitted weight is omitted again": {lists | omittedWeights, "", func(s *scene) {
		s.write("main: web-stable 100, web-canary").step(60).want(atSixty).abort().want("main: web-stable 100, web-canary")
	}},
	"an experiment ends": {lists, "", func(s *scene) {
		s.write(atRest).experiment().want("main: web-stable 90, web-canary 0, baseline 10").step(60).want(atSixty)
	}},
	"an experiment is aborted without the record": {lists, "", func(s *scene) {
		s.write(atRest).experiment().stripRecords().abort().want(atRest)
	}},
	"an experiment's namesake in another namespace stays": {lists | namespaces, "", func(s *scene) {
		const shared = "main: web-stable 70, web-canary 0, baseline.other 30"
		s.write(shared).experiment().want("main: web-stable 63, web-canary 0, baseline.other 30, baseline 7").abort().want(shared)
	}},
	"a rule that has lost stable keeps a weight": {lists | severalRules | unnamedRules, "", func(s *scene) {
		s.rule = ""
		s.write(atRest + "; api: web-stable 100, web-canary 0").step(20)
		s.write("main: web-stable 80, web-canary 20; api: web-canary 20, legacy 0").step(60)
		s.want(atSixty + "; api: web-canary 20, legacy 0").wantWarning("all of its requests go to the canary")
	}},
	"an abort fails while a rule has lost stable": {lists | unnamedRules, "", func(s *scene) {
		s.write(atRest).step(60).write("main: legacy 40, web-canary 60")
		if s.omitsIdle { // There stable is added.
			s.abort().want("main: legacy 40, web-stable 60")
		} else {
			s.failToAbort("no stable")
		}
	}},
	"another Rollout's claim is refused, also in an abort": {lists | services, "", func(s *scene) {
		s.write(atRest).step(60)
		s.name = "copy"
		s.failAt("{setWeight: 20}", "is claimed").abort().want(atSixty)
	}},
	"another Rollout's mirror follows the weights": {lists | mirrors | services, "", func(s *scene) {
		s.write("main: web-stable 50, web-canary 0, cart-stable 50, cart-canary 0")
		s.name, s.app, s.canary = "cart", "cart", "cart-canary"
		s.at("{setMirrorRoute: {name: beta, match: [{method: {exact: GET}}]}}")
		s.name, s.app, s.canary = "web", "web", "web-canary"
		s.step(60).wantEach("web-stable 20, web-canary 30, cart-stable 50, cart-canary 0", 2)
		s.abort().wantEach("web-stable 50, web-canary 0, cart-stable 50, cart-canary 0", 2)
	}},
	"a renamed rule is drained": {lists | severalRules, "", func(s *scene) {
		s.write(atRest).step(60).write(renamed).abort().want(drained)
		s.rule = "primary"
		s.abort().want(drained)
	}},
	"the team's own rules stay after a rename": {lists | namedRules, "", func(s *scene) {
		const own = teamsOwn + "; all: web-stable 0, web-canary 100"
		s.write(atRest + own).step(60).write(renamed + own).abort().abort().want(drained + own)
		s.revert(plan.Everything).want(drained + own)
	}},
	"two renamed rules are drained though one has another weight": {lists, "Istio", func(s *scene) {
		s.rule = "main, api"
		s.write(atRest + "; api: web-stable 100, web-canary 0").step(60).write(renamed + "; api2: web-stable 41, web-canary 59")
		s.abort().wantEach("web-stable 100, web-canary 0", 2)
	}},
	"a team's rule with the same weights gets them back": {lists | namedRules, "", func(s *scene) {
		s.write(atRest + teamsOwn).step(20).write("primary: web-stable 80, web-canary 20" + teamsOwn).abort()
		s.rule = "primary"
		s.abort().want(drained + teamsOwn)
	}},
	"a canary that the config misspells is found by its pods": {0, "", func(s *scene) {
		s.write(atRest).step(60).stripRecords()
		s.canary = "missing-canary"
		s.abort().want(atRest)
	}},
	"so is one whose name the config gives to another Service": {lists | services, "", func(s *scene) {
		s.write(atRest).step(60).stripRecords()
		s.canary = "web-preview"
		s.abort().want(atRest).abort().want(atRest)
	}},
	"so is one whose Service has lost its hash": {lists | services, "", func(s *scene) {
		s.write(atRest).step(60).stripRecords().put("{kind: Service, metadata: {name: web-canary}, spec: {selector: {app: web}}}")
		s.canary = "missing-canary"
		s.abort().want(atRest)
	}},
	"a header rule goes though the record is lost and its name dropped": {lists | headerRules, "", func(s *scene) {
		s.rule = ""
		s.write(atRest).at(headerStep).stripRecords().dropNames().abort().want(": web-stable 100, web-canary 0")
	}},
	"so it does if a step came in between": {lists | headerRules, "", func(s *scene) {
		s.rule = ""
		s.write(atRest).at(headerStep).stripRecords().dropNames().at(headerStep).abort().want(": web-stable 100, web-canary 0")
	}},
	"so it does if the config names the rule whose name was dropped": {lists | headerRules, "", func(s *scene) {
		s.write(atRest).at(headerStep).stripRecords().dropNames().abort().want(": web-stable 100, web-canary 0")
	}},
}

func TestEveryRouterPassesTheScenarios(t *testing.T) {
	routertest.Routers = append(config.Routers(nil), toy.Definition())
	all := maps.Clone(scenarios)
	maps.Copy(all, damagedAborts)
	for name, scenario := range all {
		for router, spelled := range spellings {
			if scenario.needs&spelled.lacks != 0 || !strings.HasPrefix(router, scenario.only) {
				continue
			}
			t.Run(name+"/"+router, func(t *testing.T) {
				s := &scene{t: t, spelling: spelled, name: "web", app: "web", canary: "web-canary", rule: "main"}
				s.world = routertest.Parse(t, `{kind: DestinationRule, metadata: {name: web},
  spec: {host: web, subsets: [{name: web-stable, labels: {app: web}}, {name: web-canary, labels: {app: web}}]}}`)
				for name, hash := range map[string]string{"web-stable": "old", "web-canary": "new"} {
					s.put(fmt.Sprintf("{kind: Service, metadata: {name: %s}, spec: {ports: [{port: 80}], "+
						"selector: {app: web, rollouts-pod-template-hash: %s}}}", name, hash))
				}
				scenario.play(s)
			})
		}
	}
}

// scene is one scenario on one router. The Rollout is made anew from name, app, canary and rule for each step.
type scene struct {
	spelling
	t                       *testing.T
	world                   *routertest.World
	name, app, canary, rule string
	// steps and weights are the Rollout's, as of its last step.
	steps    string
	weights  v1alpha1.TrafficWeights
	warnings []error
}

func (s *scene) put(manifest string) *scene {
	maps.Copy(s.world.Objects, routertest.Parse(s.t, manifest).Objects)
	return s
}

// write stores the rules as a user would, which leaves the record.
func (s *scene) write(rules string) *scene {
	recorded := s.world.Record(s.key)
	s.put(s.objects(parseRules(rules)))
	if recorded != "" {
		s.world.Annotate(s.key, record.Annotation, recorded)
	}
	return s
}

func (s *scene) stripRecords() *scene {
	for key, object := range s.world.Objects {
		s.world.Objects[key] = routertest.WithoutRecord(object)
	}
	return s
}

func (s *scene) dropNames() *scene {
	for _, list := range []string{"http", "rules"} {
		for _, rule := range resource.List(s.world.Objects[s.key], "spec", list) {
			delete(resource.Map(rule), "name")
		}
	}
	return s
}

func (s *scene) rollout() *v1alpha1.Rollout {
	names := fmt.Sprintf("stableService: %s-stable, canaryService: %s,", s.app, s.canary)
	if s.lacks&services != 0 {
		names = ""
	}
	ro := routertest.Parse(s.t, fmt.Sprintf(`{kind: Rollout, metadata: {name: %s}, spec: {template: {metadata: {labels: {app: %s}}},
  strategy: {canary: {%s steps: [%s, {setWeight: 100}],
    trafficRouting: {managedRoutes: [{name: beta}], plugins: {lanekeeper/router: {%s}}}}}}}`,
		s.name, s.app, names, s.steps, s.block(s.rule, s.canary))).Rollouts[0]
	ro.Status.Canary.Weights = &s.weights
	return ro
}

func (s *scene) at(step string) *scene {
	s.t.Helper()
	s.steps = step
	s.warnings = s.world.MustReconcile(s.t, s.rollout())
	return s
}

func (s *scene) step(weight int32) *scene {
	s.t.Helper()
	s.at(fmt.Sprintf("{setWeight: %d}", weight))
	s.weights = v1alpha1.TrafficWeights{Canary: v1alpha1.WeightDestination{Weight: weight}}
	return s
}

func (s *scene) experiment() *scene {
	s.t.Helper()
	s.at("{experiment: {templates: [{name: baseline, specRef: stable, weight: 10}]}}")
	s.weights.Additional = []v1alpha1.WeightDestination{{ServiceName: "baseline"}}
	return s
}

func (s *scene) abort() *scene {
	s.t.Helper()
	s.world.Abort(s.t, s.rollout())
	return s
}

func (s *scene) failAt(step, cause string) *scene {
	s.t.Helper()
	s.steps = step
	_, _, errs := s.world.Reconcile(s.t, s.rollout())
	return s.wantAmong(errs, cause)
}

func (s *scene) failToAbort(cause string) *scene {
	s.t.Helper()
	_, _, errs := s.world.Reconcile(s.t, routertest.Aborted(s.rollout()))
	return s.wantAmong(errs, cause)
}

func (s *scene) wantWarning(text string) *scene { return s.wantAmong(s.warnings, text) }

func (s *scene) wantAmong(errs []error, text string) *scene {
	s.t.Helper()
	if !strings.Contains(fmt.Sprint(errors.Join(errs...)), text) {
		s.t.Fatalf("want %q among %v", text, errs)
	}
	return s
}

func (s *scene) want(rules string) *scene {
	s.t.Helper()
	if got := s.read(s.world.Objects[s.key]); got != s.listed(rules) {
		s.t.Fatalf("got  %s\nwant %s", got, rules)
	}
	return s
}

// wantEach wants so many rules, all with these backends.
func (s *scene) wantEach(backends string, rules int) *scene {
	s.t.Helper()
	if got := s.read(s.world.Objects[s.key]); strings.Count(got, s.listed(backends)) != rules || strings.Count(got, ":") != rules {
		s.t.Fatalf("got %s, want %d rules with %s", got, rules, backends)
	}
	return s
}
