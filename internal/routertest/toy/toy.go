// Package toy is the smallest router that verifies. Only tests use it, to show
// that a new router is one package and one line in the list of Definitions.
//
// It weights the backends of a made-up kind, whose controller answers in the status:
//
//	kind: Split
//	spec: {backends: [{service: web-stable, weight: 80}, {service: web-canary, weight: 20}]}
//	status: {observedGeneration: 2, error: ""}
package toy

import (
	"context"

	"k8s.io/apimachinery/pkg/types"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/merge"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

var backends = &merge.Shape{Identity: func(backend any) string { return resource.String(backend, "service") }}

var kind = &traffic.Kind{
	Name: "Split", APIVersion: "toy.example.com/v1", Resource: "splits", Fields: backends.At("spec", "backends"),
}

type router struct {
	Split string `json:"split" help:"The Split whose backends are weighted."`
}

// Definition describes the router.
func Definition() traffic.Definition {
	return traffic.Definition{
		Name: "toy", Help: "Route through a Split.", Writes: []*traffic.Kind{kind},
		Constructor: traffic.Construct(func(r router) (traffic.Router, error) {
			_, err := traffic.Names("split", []string{r.Split})
			return r, err
		}),
	}
}

func (router) Name() string { return "toy" }

func (r router) Targets(key types.NamespacedName) []traffic.Target {
	return []traffic.Target{{Ref: traffic.Ref{Kind: kind, Namespace: key.Namespace, Name: r.Split}}}
}

func (router) Refuses(in *traffic.Intent) map[string]string {
	refused := map[string]string{}
	for _, route := range in.Routes {
		refused[route.Step()] = "a Split has only weights"
	}
	if in.Experiment {
		refused[traffic.ExperimentStep] = "a Split has only stable and canary"
	}
	return refused
}

func (router) Routes(
	context.Context, *traffic.Intent, []traffic.Route, traffic.Object, traffic.Reader,
) (traffic.Desired, error) {
	return traffic.Desired{}, nil
}

func destinations(in *traffic.Intent, obj traffic.Object) (all []traffic.Destination, complete bool) {
	roles := map[string]traffic.Role{in.Services.Stable: traffic.Stable, in.Services.Canary: traffic.Canary}
	for _, backend := range resource.List(obj.Doc, "spec", "backends") {
		name, weight := resource.String(backend, "service"), resource.Int(backend, "weight")
		all = append(all, traffic.Destination{Key: name, Label: name, Role: roles[name], Live: weight})
		delete(roles, name)
	}
	return all, len(roles) == 0
}

func (router) Weights(
	_ context.Context, in *traffic.Intent, obj traffic.Object, _ traffic.Reader,
) (desired traffic.Desired, err error) {
	all, complete := destinations(in, obj)
	if !complete {
		return desired, obj.Errorf("it lacks the stable or the canary Service").WithHint("add both as backends")
	}
	division, err := desired.Divide(in, obj, "backends", all, in.Max)
	if err != nil {
		return desired, obj.Errorf("%w", err).WithHint("lower the other backends' weights")
	}
	rest := map[traffic.Role]int64{traffic.Stable: division.Rest}
	for i, backend := range all {
		if backend.Role.Ours() {
			weight := desired.Want.In("spec", "backends", backend.Key, "weight")
			weight.Set(division.Weights[i]).Restore(rest[backend.Role])
		}
	}
	return desired, nil
}

func (router) Drain(
	_ context.Context, in *traffic.Intent, obj traffic.Object, _ traffic.Reader,
) (desired traffic.Desired, err error) {
	all, _ := destinations(in, obj)
	division, err := desired.Lower(in, "backends", all, in.Max)
	if err != nil {
		return desired, obj.Errorf("it %w", err).WithHint("add the stable Service as a backend")
	}
	division.Write(desired.Want.In("spec", "backends"), all)
	return desired, nil
}

func (router) Verifies() bool { return true }

// Verify does not ask to be polled, since the answer arrives by watch.
func (r router) Verify(ctx context.Context, in *traffic.Intent, env traffic.Env) traffic.Verification {
	ref := in.Ref(kind, r.Split)
	live, err := env.Get(ctx, ref)
	if err != nil {
		return traffic.Polled(err)
	}
	if resource.Int(live, "status", "observedGeneration") < resource.Int(live, "metadata", "generation") {
		reason := ref.Errorf("its controller has not answered yet").WithHint("check that it runs")
		return traffic.Verification{State: traffic.Pending, Reason: reason}
	}
	if message := resource.String(live, "status", "error"); message != "" {
		reason := ref.Errorf("its controller rejects it (%s)", message).WithHint("correct what that names")
		return traffic.Verification{State: traffic.Rejected, Reason: reason}
	}
	return traffic.Verification{State: traffic.Verified}
}
