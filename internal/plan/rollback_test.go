package plan_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/record"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/routertest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// web's change is rolled back after cart and a person have written the same objects.
func TestARollbackEndsAsIfOnlyTheOthersHadWritten(t *testing.T) {
	for seed := range uint64(60) {
		random, w := rand.New(rand.NewPCG(seed, 4)), routertest.Load(t, "testdata/shared.yaml")
		web, cart := w.Rollouts[0], w.Rollouts[1]
		for _, ro := range w.Rollouts {
			ro.Spec.Strategy.Canary.Steps = randomSteps(random, ro.Name)
			ro.Status.CurrentStepIndex = new(int32(random.IntN(len(ro.Spec.Strategy.Canary.Steps))))
			w.MustReconcile(t, ro)
		}
		w.MustReconcile(t, web)
		without := w.Fork()
		*web.Status.CurrentStepIndex++
		changes, _, _ := w.Reconcile(t, web)
		cart.Status.Abort = true
		for _, each := range []*routertest.World{w, without} {
			each.MustReconcile(t, cart)
			for _, change := range changes {
				each.Annotate(change.String(), "team", "shop")
			}
		}

		owner := record.Owner{Namespace: "shop", Name: "web"}
		for _, change := range changes {
			back, err := change.Rollback(w.Objects[change.String()], owner)
			if err != nil || back.Direction != traffic.Decrease {
				t.Fatalf("seed %d: %s went in direction %v: %v", seed, change, back.Direction, err)
			}
			// A mirror route that returns has cart's earlier weights until cart is reconciled.
			after := w.Fork()
			after.Objects[change.String()] = back.Next
			after.MustReconcile(t, cart)
			got, want := withoutZeros(after.Objects[change.String()]), withoutZeros(without.Objects[change.String()])
			if got != want {
				t.Fatalf("seed %d: the rollback left\n%s\nnot\n%s", seed, got, want)
			}
			for name, source := range map[string]resource.Object{"web": change.Live, "cart": back.Live} {
				if got, want := entryOf(back.Next, change.Ref, name), entryOf(source, change.Ref, name); got != want {
					t.Fatalf("seed %d: the entry of %s is\n%s\nnot\n%s", seed, name, got, want)
				}
			}
			if again, err := change.Rollback(back.Next, owner); err != nil || again.Changed {
				t.Fatalf("seed %d: a second rollback changed %s: %v", seed, change, err)
			}
		}
	}
}

// withoutZeros leaves out weights of 0, which mean the same as no weight.
func withoutZeros(object resource.Object) string {
	return strings.ReplaceAll(authoredText(object), `,"weight":0`, "")
}

func entryOf(object resource.Object, ref traffic.Ref, name string) string {
	stored, _ := record.Parse(resource.Annotation(object, record.Annotation), ref.Path())
	entry, _ := stored.Entry(record.Owner{Namespace: "shop", Name: name})
	return resource.Text(entry)
}

func TestARollbackLeavesACreatedObjectWithoutTraffic(t *testing.T) {
	w := routertest.Load(t, "testdata/shared.yaml")
	planner := w.Planner(t, w.Rollouts[0])
	planner.Intent.Weight = 40
	targets := planner.Targets()
	change, err := planner.Plan(t.Context(), targets[len(targets)-1], w, routertest.Now)
	if err != nil || change.Live != nil || canaryWeight(change.Next) == 0 {
		t.Fatalf("%s was not created with a weight: %v", change, err)
	}
	back, err := change.Rollback(change.Next, planner.Intent.Owner())
	if err != nil || !back.Changed || canaryWeight(back.Next) != 0 || back.Splits[0].Wanted.String() != "web-stable 100, web-canary 0" {
		t.Errorf("got %s with %v: %v", resource.Text(back.Next), back.Splits, err)
	}
}
