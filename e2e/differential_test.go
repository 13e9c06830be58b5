package e2e

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	rolloutsv1 "github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/harness"
)

// scenario is an update that is played twice under one controller: on the built-in routers and on Lanekeeper.
type scenario struct {
	// blocks go under trafficRouting for the built-ins, and unchanged under the plugin's name for Lanekeeper.
	blocks  string
	app     harness.App
	objects []string
	// rest holds after the install and after an abort. So it does after promotion, unless promoted is set.
	rest, promoted []fact
	stops          []stop
}

// stop is a pause or an experiment, and what holds during it.
type stop struct {
	step  int
	facts []fact
}

// fact is something that must be the same on both sides, unless it names an intended difference.
type fact struct {
	what          string
	read          func(*harness.Namespace) string
	ours, builtIn string
	difference    string
}

// goes says where a route sends traffic. An experiment's Service goes by the name trial.
func goes(route harness.Route, want harness.Split) fact {
	return reads(route.String(), fmt.Sprint(want), func(ns *harness.Namespace) string {
		split := harness.Split{}
		for name, weight := range ns.Split(route) {
			split[trialName(name)] = weight
		}
		return fmt.Sprint(split)
	})
}

func trialName(name string) string {
	if strings.HasSuffix(name, "-trial") {
		return "trial"
	}
	return name
}

func allGo(routes []harness.Route, want harness.Split) (facts []fact) {
	for _, route := range routes {
		facts = append(facts, goes(route, want))
	}
	return facts
}

// shows says what a JSONPath finds in an object.
func shows(kind harness.Kind, name, path, want string) fact {
	return reads(path+" of "+kind.Kind+" "+name, want, func(ns *harness.Namespace) string {
		words := strings.Fields(ns.Field(kind, name, path))
		for i, word := range words {
			words[i] = trialName(word)
		}
		return strings.Join(words, " ")
	})
}

func reads(what, want string, read func(*harness.Namespace) string) fact {
	return fact{what: what, read: read, ours: want, builtIn: want}
}

// but gives the built-in's result, and the words with which docs/migrating.md lists the difference.
func (f fact) but(builtIn any, difference string) fact {
	f.builtIn, f.difference = fmt.Sprint(builtIn), difference
	return f
}

// side is one of the two plays of a scenario.
type side struct {
	ns      *harness.Namespace
	web     *harness.Rollout
	builtIn bool
}

func (s scenario) play(t *testing.T, builtIn bool) {
	app := s.app
	if builtIn {
		app.Routing += s.blocks
	} else {
		app.Plugin = s.blocks
	}
	ns := parallel(t)
	on := side{ns, ns.Install(app, s.objects...), builtIn}
	on.check(t, "after the install", s.rest)

	on.web.Release("web:v2")
	for i, stop := range s.stops {
		on.reach(stop)
		on.check(t, fmt.Sprint("at step ", stop.step), stop.facts)
		if i < len(s.stops)-1 {
			on.leave(stop)
		}
	}
	on.web.Abort()
	on.web.AwaitAborted()
	on.check(t, "after the abort", s.rest)

	on.web.Retry()
	for _, stop := range s.stops {
		on.reach(stop)
		on.leave(stop)
	}
	on.hurry("promotion", func(ro *rolloutsv1.Rollout) bool { return ro.Status.StableRS == ro.Status.CurrentPodHash })
	on.web.AwaitHealthy()
	if s.promoted == nil {
		s.promoted = s.rest
	}
	if !builtIn { // On ALB the traffic returns to stable's target group only once that has the new pods.
		for _, f := range s.promoted {
			ns.Await("after promotion, "+f.what, func() error { return harness.Equal(f.read(ns), f.ours) })
		}
	}
	on.check(t, "after promotion", s.promoted)
	expect(t, "the plugin wrote", len(ns.Writes().ByPlugin().Routed()) > 0, !builtIn)
}

func (s side) check(t *testing.T, when string, facts []fact) {
	t.Helper()
	s.web.Poke()
	for _, f := range facts {
		got, want := f.read(s.ns), f.ours
		if s.builtIn {
			got, want = withoutHost.ReplaceAllString(got, "map["), f.builtIn
		}
		expect(t, when+", "+f.what, got, want)
	}
}

// withoutHost is the destination that the built-in Istio router leaves when it sees an experiment before its Service.
var withoutHost = regexp.MustCompile(`^map\[:\d+ `)

// hurry spares the ten seconds that the built-in ALB router waits before it asks AWS again.
func (s side) hurry(what string, met func(*rolloutsv1.Rollout) bool) {
	s.ns.Await(what, func() error {
		ro := s.web.Get()
		if verified := ro.Status.Canary.Weights.Verified; s.builtIn && verified != nil && !*verified {
			s.web.Poke()
		}
		return harness.Equal(met(ro), true)
	})
}

func (s side) isExperiment(at stop) bool {
	return s.web.Get().Spec.Strategy.Canary.Steps[at.step].Experiment != nil
}

func (s side) reach(at stop) {
	s.hurry(fmt.Sprint("step ", at.step), func(ro *rolloutsv1.Rollout) bool { return int(*ro.Status.CurrentStepIndex) == at.step })
	if s.isExperiment(at) {
		awaitExperimentServices(s.ns, s.web)
	} else {
		s.web.AwaitPaused(at.step)
	}
}

func (s side) leave(at stop) {
	if s.isExperiment(at) {
		endExperiment(s.ns, s.web)
	} else {
		s.web.Promote()
	}
}

func TestTheSameScenarioGivesTheSameTrafficAsTheBuiltInRouters(t *testing.T) {
	t.Parallel()
	for name, s := range scenarios() {
		t.Run(name+"/built-in", func(t *testing.T) { s.play(t, true) })
		t.Run(name+"/lanekeeper", func(t *testing.T) { s.play(t, false) })
	}
}

func TestTheMigrationGuideListsEveryDifferenceThatAScenarioShows(t *testing.T) {
	guide, err := os.ReadFile("../docs/migrating.md")
	if err != nil {
		t.Fatal(err)
	}
	for name, s := range scenarios() {
		facts := slices.Concat(s.rest, s.promoted)
		for _, stop := range s.stops {
			facts = append(facts, stop.facts...)
		}
		for _, f := range facts {
			if f.ours != f.builtIn && !strings.Contains(string(guide), "\n| "+f.difference+" † |") {
				t.Errorf("%s: %s differs, and the guide has no row %q", name, f.what, f.difference+" †")
			}
		}
	}
}

func TestARolloutMovesOverFromTheBuiltInRoutersAndBack(t *testing.T) {
	ns := parallel(t)
	const blocks = albBlock + subsetBlock + nginxBlock
	builtIn, ours := harness.App{Routing: blocks, Steps: onePause}, harness.App{Plugin: blocks, Steps: onePause}
	web := ns.Install(builtIn, publicIngress, officeIngress, subsetObjects("", ""))
	ingresses := []harness.Route{anyRequest.ViaALB("public"), anyRequest.ViaNGINX("web", "office")}
	canaryUID := ns.Get(harness.Ingress, harness.CanaryIngress("web", "office")).GetUID()

	for _, on := range []side{{ns, web, false}, {ns, web, true}} {
		app := ours
		if on.builtIn {
			app = builtIn
		}
		if move := func() { ns.Apply(app.YAML()) }; on.builtIn {
			move()
		} else {
			leaveBuiltInSubsets(ns, web, move)
		}
		awaitPromoted(web)
		ns.Await("the subsets' hashes", func() error { return harness.Equal(subsetsSelect.read(ns), subsetsSelect.ours) })
		on.check(t, "after the move", append(allGo(ingresses, only("web-stable")), goes(anyRequest.ViaIstio("mesh"), only("stable"))))

		web.Release("web:v2")
		on.reach(stop{step: 1})
		on.check(t, "in the next update", append(allGo(ingresses, canaryAt(20)),
			goes(anyRequest.ViaIstio("mesh"), harness.Split{"stable": 80, "canary": 20}), subsetsSelect))
		web.Release("web:v1")
		awaitPromoted(web)
	}
	ns.Await("Lanekeeper's records to go", func() error {
		const record = `{.metadata.annotations.rollouts\.argoproj\.io/lanekeeper}`
		return harness.Equal(ns.Field(harness.Ingress, "public", record)+ns.Field(harness.Ingress, harness.CanaryIngress("web", "office"),
			record)+
			ns.Field(harness.VirtualService, "mesh", record)+ns.Field(harness.DestinationRule, "mesh", record), "")
	})
	expect(t, "UID of the canary Ingress", ns.Get(harness.Ingress, harness.CanaryIngress("web", "office")).GetUID(), canaryUID)
}
