package e2e

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	rolloutsv1 "github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/harness"
)

// The controller calls no router while stable lacks pods, though its steps go on. These tests are about that time.

// update is a Rollout of ten pods, with a header route from weight 20 on. It pauses at 20 and at a higher weight.
type update struct {
	layout
	ns   *harness.Namespace
	web  *harness.Rollout
	high int
}

func installUpdate(ns *harness.Namespace, l layout, high int, canary string) update {
	app := l.app
	app.Replicas, app.Routing, app.Canary = 10, betaRoute, app.Canary+"\n"+canary
	app.Steps = fmt.Sprintf(`[{setWeight: 20}, %s, {pause: {}}, {setWeight: %d}, {pause: {}}]`, betaStep, high)
	return update{l, ns, ns.Install(app, l.objects...), high}
}

func (u update) toSecondPause() {
	u.web.Release("web:v2")
	u.web.AwaitPaused(2)
	u.web.Promote()
	u.web.AwaitPaused(4)
	u.awaitInStep()
}

// awaitInStep waits until the Rollout rests or pauses, and every router sends each revision's pods what it calls for.
func (u update) awaitInStep() *rolloutsv1.Rollout {
	resting := func(ro *rolloutsv1.Rollout) bool {
		return ro.Status.Abort || ro.Status.StableRS == ro.Status.CurrentPodHash
	}
	ro := u.web.Await("paused or at rest", func(ro *rolloutsv1.Rollout) bool {
		if !resting(ro) && len(ro.Status.PauseConditions) == 0 {
			return false
		}
		// The controller can report a generation as observed before its status names that revision.
		image := u.ns.Field(harness.ReplicaSet, "web-"+ro.Status.CurrentPodHash, "{.spec.template.spec.containers[0].image}")
		return image == ro.Spec.Template.Spec.Containers[0].Image
	})
	stable, canary := u.stable, u.canary
	if ro.Spec.Strategy.Canary.PingPong != nil && ro.Status.Canary.StablePingPong != rolloutsv1.PPPing {
		stable, canary = canary, stable
	}
	u.awaitSelected(stable, ro.Status.StableRS)
	if resting(ro) {
		awaitSplits(u.ns, u.via(anyRequest), only(stable))
		awaitSplits(u.ns, u.via(betaRequest), only(stable))
		return ro
	}
	weight := map[int32]int{2: 20, 4: u.high}[*ro.Status.CurrentStepIndex]
	u.awaitSelected(canary, ro.Status.CurrentPodHash)
	awaitSplits(u.ns, u.via(anyRequest), harness.Split{stable: 100 - weight, canary: weight})
	awaitSplits(u.ns, u.via(betaRequest), only(canary))
	return ro
}

func (u update) awaitSelected(destination, hash string) {
	u.ns.Await(destination+" to select its revision", func() error {
		if u.app.Plugin == subsetBlock {
			return harness.Equal(subsetHash(u.ns, destination), hash)
		}
		return harness.Equal(u.ns.Field(harness.Service, destination, "{.spec.selector.rollouts-pod-template-hash}"), hash)
	})
}

// sync applies the routed objects as Git has them. The Services are the controller's to repair.
func (u update) sync() {
	u.ns.Apply(slices.DeleteFunc(slices.Clone(u.objects), func(object string) bool { return strings.Contains(object, "kind: Service\n") })...)
}

// onEveryLayout runs a test for each way to tell stable from the canary, which covers all four routers.
func onEveryLayout(t *testing.T, test func(*testing.T, *harness.Namespace, layout)) {
	t.Helper()
	t.Parallel()
	all := maps.Clone(layouts)
	all["Gateway API"] = gatewayLayout
	for name, l := range all {
		t.Run(name, func(t *testing.T) { test(t, parallel(t), l) })
	}
}

func TestStepsAreRoutedWhileStableHasOnePod(t *testing.T) {
	onEveryLayout(t, func(_ *testing.T, ns *harness.Namespace, l layout) {
		u := installUpdate(ns, l, 60, "")
		limitStable(ns, 1)
		u.web.Release("web:v2")
		u.web.AwaitPaused(2)
		u.awaitInStep()
		u.web.Promote()
		u.web.AwaitPaused(4)
		u.awaitInStep()
		u.web.Promote()
		u.web.AwaitHealthy()
		u.awaitInStep()
	})
}

func TestANewRevisionDoesNotInheritTheWeightWhileStableLacksAPod(t *testing.T) {
	onEveryLayout(t, func(_ *testing.T, ns *harness.Namespace, l layout) {
		u := installUpdate(ns, l, 60, "")
		u.toSecondPause()
		limitStable(ns, 9)
		lift := ns.LimitReady("web:v3", 1)
		u.web.Release("web:v3")
		awaitSplits(ns, append(l.via(anyRequest), l.via(betaRequest)...), only(l.stable))
		lift()
		u.web.AwaitPaused(2)
		u.awaitInStep()
	})
}

func TestARevertTakesTheTrafficOffTheCanaryWhileStableLacksAPod(t *testing.T) {
	onEveryLayout(t, func(_ *testing.T, ns *harness.Namespace, l layout) {
		u := installUpdate(ns, l, 60, "")
		u.toSecondPause()
		bad := u.web.Get().Status.CurrentPodHash
		limitStable(ns, 9)
		ns.Patch(harness.RolloutKind, "web", `spec: {strategy: {canary: {scaleDownDelaySeconds: 1}}}`)
		u.web.Release("web:v1")
		u.awaitInStep()
		ns.Await("the status to let the bad revision go", func() error {
			return harness.Equal(u.web.Get().Status.Canary.Weights.Canary.PodTemplateHash != bad, true)
		})
	})
}

func TestTheAbortCommandDrainsARevertThatWaitsForStable(t *testing.T) {
	ns, l := parallel(t), layouts["subsets"]
	u := installUpdate(ns, l, 60, "")
	u.toSecondPause()
	limitStable(ns, 2)
	u.web.Release("web:v1")
	awaitCondition(ns, "web", "False/AwaitingStablePods")
	expect(t, "the exit code without --force", ns.Operate("abort", "web").Code, 1)
	ns.ExpectSplit(l.via(anyRequest)[0], harness.Split{"stable": 40, "canary": 60})

	expect(t, "the exit code", ns.Operate("abort", "web", "--force").Code, 0)
	ns.ExpectSplit(l.via(anyRequest)[0], only("stable"))
}

func TestASyncIsRepairedWhileDynamicStableScaleHasShrunkStable(t *testing.T) {
	t.Parallel()
	for name, l := range map[string]layout{"subsets": layouts["subsets"], "Gateway API": gatewayLayout} {
		t.Run(name, func(t *testing.T) {
			ns := parallel(t)
			u := installUpdate(ns, l, 80, "dynamicStableScale: true")
			u.toSecondPause()
			limitStable(ns, 1)
			u.sync()
			u.awaitInStep()
		})
	}
}

func TestABackupFromBeforeAnAbortIsUndoneWhileStableLacksAPod(t *testing.T) {
	ns := parallel(t)
	u := installUpdate(ns, layouts["subsets"], 60, "")
	u.toSecondPause()
	backup := ns.Get(harness.VirtualService, "mesh")
	limitStable(ns, 9)
	u.web.Abort()
	u.awaitInStep()
	u.web.Await("at weight 0", func(ro *rolloutsv1.Rollout) bool { return ro.Status.Canary.Weights.Canary.Weight == 0 })

	backup.SetResourceVersion(ns.Get(harness.VirtualService, "mesh").GetResourceVersion())
	expect(t, "restoring the backup", cluster.Client.Update(t.Context(), backup), nil)
	u.awaitInStep()
}

func TestAPluginThatHasNeverBeenCalledRoutesTheSteps(t *testing.T) {
	controller, ns := isolated(t)
	u := installUpdate(ns, layouts["subsets"], 60, "")
	u.web.Release("web:v2")
	u.web.AwaitPaused(2)
	limitStable(ns, 1)
	controller.Restart()
	u.web.Promote()
	u.web.AwaitPaused(4)
	u.awaitInStep()
}

// The walk is seeded, but the controller's timing is not. A failure logs the actions so far.
func TestTheRoutersComeInStepAfterAnySequenceOfActions(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		layout layout
		seed   uint64
		canary string
	}{
		"Services":    {layouts["Services"], 1, ""},
		"subsets":     {layouts["subsets"], 2, ""},
		"ping-pong":   {layouts["ping-pong"], 3, ""},
		"Gateway API": {gatewayLayout, 4, ""},
		"dynamic":     {layouts["subsets"], 5, "dynamicStableScale: true"},
	} {
		t.Run(name, func(t *testing.T) {
			u := installUpdate(parallel(t), c.layout, 60, c.canary)
			random := rand.New(rand.NewPCG(c.seed, 0))
			for turn := range 16 {
				u.takeAction(t, random, turn)
			}
		})
	}
}

// takeAction changes how many pods stable has, does one thing that users do, and waits until the routers are in step.
func (u update) takeAction(t *testing.T, random *rand.Rand, turn int) {
	t.Helper()
	ro := u.web.Get()
	stable := u.ns.Field(harness.ReplicaSet, "web-"+ro.Status.StableRS, "{.spec.template.spec.containers[0].image}")
	actions := []string{"push", "push", "sync"}
	switch {
	case ro.Status.StableRS == ro.Status.CurrentPodHash:
	case ro.Status.Abort:
		actions = []string{"push", "retry", "revert", "sync"}
	default:
		actions = []string{"push", "promote", "promote", "promote", "abort", "revert", "sync"}
	}
	action, pods := actions[random.IntN(len(actions))], []int{6, 9, 10}[random.IntN(3)]
	if ro.Spec.Strategy.Canary.DynamicStableScale && (ro.Status.Abort || action == "abort" || action == "revert") {
		pods = 10 // Such a return to stable goes only as far as stable's pods do.
	}
	t.Logf("%s, with at most %d pods of %s", action, pods, stable)
	u.ns.LimitReady(stable, pods)
	map[string]func(){
		"push":   func() { u.web.Release(fmt.Sprint("web:r", turn)) },
		"revert": func() { u.web.Release(stable) },
		"abort":  u.web.Abort, "retry": u.web.Retry, "promote": u.web.Promote, "sync": u.sync,
	}[action]()
	u.awaitInStep()
}
