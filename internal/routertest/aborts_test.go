package routertest_test

import (
	"context"
	"strings"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/plan"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/routertest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

const webAll = "{kind: Service, metadata: {name: web-all}, spec: {ports: [{port: 80}], selector: {app: web}}}"

func (s *scene) sticky(action string) *scene {
	text := resource.Annotation(s.world.Objects[s.key], actionPrefix+action)
	s.world.Annotate(s.key, actionPrefix+action, strings.Replace(text, `"forwardConfig": {`,
		`"forwardConfig": {"targetGroupStickinessConfig": {"enabled": true, "durationSeconds": 60}, `, 1))
	return s
}

// abortTo is one stage of an abort with dynamicStableScale.
func (s *scene) abortTo(weight int32) *scene {
	s.t.Helper()
	planner := s.world.Planner(s.t, routertest.Aborted(s.rollout()))
	planner.Intent.Weight = int64(weight)
	if _, _, errs := s.world.Apply(s.t, planner); errs != nil {
		s.t.Fatal(errs)
	}
	s.weights.Canary.Weight = weight
	return s
}

func (s *scene) abortDrainsOrFails(rules string) {
	s.t.Helper()
	if _, _, errs := s.world.Reconcile(s.t, routertest.Aborted(s.rollout())); errs == nil {
		s.want(rules)
	}
}

func (s *scene) revert(scope plan.Scope) *scene {
	s.t.Helper()
	planner := s.world.Planner(s.t, s.rollout())
	for _, target := range planner.Targets() {
		change, err := plan.Revert(target.Ref, s.world.Objects[target.String()], planner.Intent.Owner(), scope)
		if err != nil {
			s.t.Fatal(err)
		}
		s.world.Objects[target.String()] = change.Next
	}
	return s
}

// damagedAborts are more scenarios: aborts on objects that no longer fit the config.
var damagedAborts = map[string]scenario{
	"a misspelt rule name does not cost the team its weights": {lists | namedRules, "", func(s *scene) {
		s.write(atRest + teamsOwn).step(20)
		s.rule = "mian"
		s.abort()
		s.rule = "main"
		s.step(0).want(atRest + teamsOwn)
	}},
	"a named rule that lacks the canary does not cost the team its weights": {lists | namedRules | unnamedRules, "", func(s *scene) {
		s.steps = "{setWeight: 20}"
		s.write("main: web-stable 100, legacy 0" + teamsOwn).abort()
		_, own, _ := strings.Cut(s.read(s.world.Objects[s.key]), "; ")
		s.write(atRest + "; " + own)
		s.step(0).want(atRest + teamsOwn)
	}},
	"an abort in stages does not cost the team its weights": {lists | namedRules, "", func(s *scene) {
		s.write(atRest + teamsOwn).step(60).write(renamed + teamsOwn).abortTo(40).abortTo(20).abortTo(0).want(drained + teamsOwn)
	}},
	"a rename that resets the weights does not cost the team its own": {lists | namedRules, "", func(s *scene) {
		s.write(atRest + teamsOwn).step(20).write(drained + teamsOwn).abort().abort()
		s.rule = "primary"
		s.step(0).want(drained + teamsOwn)
	}},
	"an abort fails while one of two renamed rules has lost stable": {lists, "Istio", func(s *scene) {
		s.rule = "main, api"
		s.write(atRest + "; api: web-stable 100, web-canary 0").step(60)
		s.write(renamed + "; api2: legacy 40, web-canary 60").failToAbort("no stable")
	}},
	"an abort fails while it cannot read what may be the canary": {lists | services, "", func(s *scene) {
		s.write(atRest).step(60).stripRecords()
		s.canary = "web-preview"
		read := traffic.ReaderFunc(func(ctx context.Context, ref traffic.Ref) (resource.Object, error) {
			if ref.Name == "web-canary" {
				return nil, traffic.ErrTransient
			}
			return s.world.Get(ctx, ref)
		})
		planner := s.world.Planner(s.t, routertest.Aborted(s.rollout()))
		if change, err := planner.Plan(s.t.Context(), planner.Targets()[0], read, routertest.Now); err == nil {
			s.t.Fatalf("the abort succeeds with %s", s.read(change.Next))
		}
	}},
	"a borrowed sticky action stays whole": {lists, "ALB", func(s *scene) {
		s.write(atRest + teamsOwn).step(20).write("primary: web-stable 80, web-canary 20" + teamsOwn).sticky("own").abort().abort()
		text := resource.Annotation(s.world.Objects[s.key], actionPrefix+"own")
		if strings.Count(text, "serviceName") != strings.Count(text, `"weight"`) {
			s.t.Errorf("a target group has no Service: %s", text)
		}
		s.rule = "primary"
		s.step(0).want(drained + teamsOwn)
	}},
	"a second abort of a sticky action keeps another backend": {lists, "ALB", func(s *scene) {
		s.put(webAll).write("main: web-all 20, web-stable 80, web-canary 0").sticky("main").step(50)
		s.abort().want("main: web-all 20, web-stable 80").abort().want("main: web-all 20, web-stable 80")
	}},
	"a drain leaves a rule that never had the canary": {lists | severalRules | unnamedRules | services, "", func(s *scene) {
		const own = "; own: web-stable 50, web-all 50"
		s.rule = ""
		s.put(webAll).write(atRest + own).step(60)
		s.canary = "missing-canary"
		s.abort()
		s.canary = "web-canary"
		s.step(0).want(atRest + own)
	}},
	"a drain needs no Service where it knows the canary": {lists | severalRules, "", func(s *scene) {
		s.write("main: legacy 20, web-stable 80, web-canary 0").step(50).write("primary: legacy 20, web-stable 40, web-canary 40")
		s.world.Forbidden = "Service"
		s.abort().want("primary: legacy 20, web-stable 80, web-canary 0")
	}},
	"a revert gives a borrowed rule at 100 no canary traffic": {lists | severalRules, "", func(s *scene) {
		s.write(atRest).step(100).write("primary: web-stable 0, web-canary 100; own: web-stable 0, web-canary 100").abort()
		s.wantEach("web-stable 100, web-canary 0", 2).revert(plan.Traffic).wantEach("web-stable 100, web-canary 0", 2)
	}},
	"a second action that is renamed and lacks stable fails the abort": {lists, "ALB", func(s *scene) {
		s.rule = "main, api"
		s.write(atRest + "; api: web-stable 100, web-canary 0").step(60)
		s.write(atSixty + "; api2: legacy 40, web-canary 60").failToAbort("no stable")
	}},
	"an added canary is found after both renames": {lists, "ALB", func(s *scene) {
		s.write("main: web-stable 100").step(60).write(renamed)
		s.canary = "missing-canary"
		s.abort()
		if got := s.read(s.world.Objects[s.key]); strings.Contains(got, "web-canary 60") {
			s.t.Fatal(got)
		}
	}},
	"a misspelt canary with an earlier hash": {lists | services, "", func(s *scene) {
		s.write(atRest).step(60).stripRecords()
		s.put("{kind: Service, metadata: {name: web-canary}, spec: {selector: {app: web, rollouts-pod-template-hash: earlier}}}")
		s.canary = "missing-canary"
		s.abortDrainsOrFails(atRest)
	}},
	"a misspelt subset without labels": {lists, "Istio subsets", func(s *scene) {
		s.write(atRest).step(60).stripRecords()
		s.put("{kind: DestinationRule, metadata: {name: web}, spec: {host: web, subsets: [{name: web-stable}, {name: web-canary}]}}")
		s.canary = "missing-canary"
		s.abortDrainsOrFails(atRest)
	}},
	"a lone canary with no weight is released": {lists | unnamedRules | omittedWeights, "", func(s *scene) {
		s.rule = ""
		s.write(atRest + "; api: web-stable 100, web-canary 0").step(20)
		s.write("main: web-stable 80, web-canary 20; api: web-canary").step(60)
		if text := resource.Text(s.world.Objects[s.key]["spec"]); strings.Contains(text, "null") {
			s.t.Fatal(text)
		}
	}},
	"the team's mirroring rule with equal weights stays": {lists | mirrors, "Istio", func(s *scene) {
		s.write(atRest + teamsOwn).step(20)
		resource.Map(resource.List(s.world.Objects[s.key], "spec", "http")[1])["mirror"] = resource.Object{"host": "audit"}
		s.abort().want(atRest + teamsOwn)
	}},
	"another Rollout's mirror follows though a rule was appended": {lists | mirrors | services, "Gateway", func(s *scene) {
		s.write("main: web-stable 50, web-canary 0, cart-stable 50, cart-canary 0")
		s.name, s.app, s.canary = "cart", "cart", "cart-canary"
		s.at("{setMirrorRoute: {name: beta, match: [{method: {exact: GET}}]}}")
		s.name, s.app, s.canary = "web", "web", "web-canary"
		s.step(60)
		own := routertest.Parse(s.t, s.objects(parseRules(teamsOwn[2:]))).Objects[s.key]
		spec := resource.Map(s.world.Objects[s.key], "spec")
		spec["rules"] = append(resource.List(spec, "rules"), resource.List(own, "spec", "rules")...)
		if got := s.abort().read(s.world.Objects[s.key]); strings.Contains(got, "web-canary 30") {
			s.t.Fatal(got)
		}
	}},
	"an action is drained under two prefixes": {lists, "ALB", func(s *scene) {
		s.write("main: legacy 20, web-stable 80, web-canary 0").sticky("main").step(50)
		s.world.Annotate(s.key, "custom.example.com/actions.main",
			`{"type":"forward","forwardConfig":{"targetGroups":[{"serviceName":"web-stable","servicePort":"80","weight":100}]}}`)
		s.block = func(_, _ string) string {
			return "alb: {ingress: web, actions: [main], annotationPrefix: custom.example.com}"
		}
		_, _, errs := s.world.Apply(s.t, routertest.Draining(s.world.Planner(s.t, routertest.Aborted(s.rollout()))))
		if errs != nil {
			s.t.Fatal(errs)
		}
	}},
	"a team's backend stays, whichever hash it is pinned to": {lists | severalRules | services, "", func(s *scene) {
		const rules = "main: web-eu 20, web-stable 80, web-canary 0; own: web-stable 50, web-eu 50"
		if s.lacks&unnamedRules == 0 {
			s.rule = ""
		}
		for _, hash := range []string{"new", "third"} {
			s.put("{kind: Service, metadata: {name: web-eu}, spec: {selector: {app: web, rollouts-pod-template-hash: " + hash + "}}}")
			s.canary = "web-canary"
			s.write(rules).step(50).abort().want(rules).step(50)
			s.canary = "missing-canary"
			s.abort().want(rules).abort().want(rules)
		}
	}},
}
