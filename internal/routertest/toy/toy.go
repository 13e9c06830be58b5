// Package toy is the smallest router that verifies. Only tests use it, to show that a new router is one
// package and one line in the list of Definitions. It weights the backends of a made-up kind:
//
//	kind: Split
//	spec: {rules: [{name: main, backends: [{service: web-stable, weight: 80}, {service: web-canary, weight: 20}]}]}
//	status: {observedGeneration: 2, error: ""}
package toy

import (
	"context"

	"k8s.io/apimachinery/pkg/types"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/merge"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/weighted"
)

var (
	backends = &merge.Shape{Identity: identity, Claim: func(_ []string, identity string) string { return identity }}
	rules    = &merge.Shape{
		Identity: func(rule any) string { return resource.String(rule, "name") }, Item: backends.At("backends"),
	}
	kind = &traffic.Kind{
		Name: "Split", APIVersion: "toy.example.com/v1", Resource: "splits", Fields: rules.At("spec", "rules"),
	}
)

type config struct {
	Split string `json:"split" help:"The Split whose backends are weighted."`
	Rule  string `json:"rule" help:"The rule to weight. Default: each that holds both stable and canary."`
}

type router struct {
	config
	weighted.Planner
}

// Definition describes the router.
func Definition() traffic.Definition {
	return traffic.Definition{
		Name: "toy", Help: "Route through a Split.", Writes: []*traffic.Kind{kind},
		Constructor: traffic.Construct(func(c config) (traffic.Router, error) {
			_, err := traffic.Names("split", []string{c.Split})
			return router{c, c.read}, err
		}),
	}
}

func (router) Name() string { return "toy" }

func (r router) Targets(key types.NamespacedName) []traffic.Target {
	return []traffic.Target{{Ref: traffic.Ref{Kind: kind, Namespace: key.Namespace, Name: r.Split}}}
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
