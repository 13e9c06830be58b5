// Package checks holds the checks that belong to no single router. There are three types:
//
//   - [traffic.Check] inspects the planned change of one object, and may refuse it. The planner runs it. Each router
//     has its own, and this package has those that run for every router and those that several routers share.
//   - [RolloutCheck] inspects a whole Rollout, with no planned change, and can only warn. [Run] runs it.
//   - [LintCheck] has no code. It is the id and the description of something that only lint reports.
package checks

import (
	"context"
	"slices"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// The refusals. The planner runs them, as it does a router's.
var (
	// ServiceSelectsNoPod judges the change of each object.
	ServiceSelectsNoPod = traffic.Check{
		ID: "service-selects-no-pod", Severity: traffic.Refusal, Find: findServiceWithoutPods,
		Summary: "The selector of a Service of the Rollout asks for a label that its pods lack, " +
			"so that Service's share would be answered with 503. It is a warning if only the pods of the stable " +
			"ReplicaSet lack it, since the update ends that.",
	}
	// ServiceSelectsOtherRevision does too.
	ServiceSelectsOtherRevision = traffic.Check{
		ID: "service-selects-other-revision", Severity: traffic.Refusal, Find: findOtherRevision,
		Summary: "The Service that gets stable's weight lacks stable's hash in its selector, so its requests also reach " +
			"the canary. That happens when `pingPong` is turned on for a Rollout that already runs. It is a warning " +
			"between updates, and for a `stableService`, which the controller pins once stable has all its pods.",
	}
	// RouteWithoutPods judges the intent alone, since its step writes nothing.
	RouteWithoutPods = traffic.Check{
		ID: "route-without-pods", Severity: traffic.Refusal, Find: findRouteWithoutPods,
		Summary: "No step gives the canary a pod while a header or mirror route is wanted, so that route would never " +
			"exist. The step itself is refused.",
	}
)

// Refusals lists them.
func Refusals() []traffic.Check {
	return []traffic.Check{ServiceSelectsNoPod, ServiceSelectsOtherRevision, RouteWithoutPods, WeightsOverTotal}
}

// Subject is a Rollout as these checks see it.
type Subject struct {
	Rollout *v1alpha1.Rollout
	Routers []traffic.Router
	// UsualNames are the plugin's, where it is unknown under which name it is registered.
	UsualNames []string
	traffic.Reader
}

// RolloutCheck inspects a Rollout as a whole, and can only warn. A traffic.Check inspects the planned change of one
// object, and can refuse it.
type RolloutCheck struct {
	ID, Summary string
	Find        func(ctx context.Context, s Subject) error
}

// OfRollout lists every RolloutCheck.
func OfRollout() []RolloutCheck {
	return []RolloutCheck{
		{
			ID: "service-ports-differ", Find: findDifferingTargetPorts,
			Summary: "The stable and the canary Service lead one port to different container ports.",
		},
		{
			ID: "weights-bypassed", Find: findBypass,
			Summary: "A path or destination of a routed object leads to a Service or subset that selects the pods of " +
				"every revision. Its requests reach the canary at weight 0 too. One that leads only to stable or only to " +
				"the canary passes.",
		},
		{
			ID: "access-differs", Find: findDifferingAccess,
			Summary: "Two routers serve the same host and path. One asks for a login or limits source addresses, and " +
				"the other shows no annotation, filter or policy that could.",
		},
		{
			ID: "plugin-name-typo", Find: findNameTypo,
			Summary: "The name of the plugin's block is nearly the usual one. Only `plan` and `lint` say so: " +
				"`doctor` reads which name is registered.",
		},
		{
			ID: "headers-differ", Find: findDifferingHeaders,
			Summary: "A header step names several headers. A request needs all of them on ALB and Gateway API, " +
				"and any one on Istio, and the Rollout has routers of both kinds.",
		},
		{
			ID: "canary-overloaded", Find: findOverloadedCanary,
			Summary: "`setCanaryScale` holds the canary at so few pods that a step's weight gives each " +
				"three times its usual share of requests, or more.",
		},
		{
			ID: "canary-scaled-to-zero", Find: findCanaryScaledToZero,
			Summary: "A step leaves the canary no pod while it has weight, or takes its last pod while a header or " +
				"mirror route leads to it. `matchTrafficWeight` does that at weight 0.",
		},
	}
}

// Run returns the findings of all checks but the ignored ones.
func Run(ctx context.Context, s Subject, ignored []string) []error {
	var all []error
	for _, check := range OfRollout() {
		if !slices.Contains(ignored, check.ID) {
			findings, _ := traffic.Findings(check.ID, check.Find(ctx, s)) // A failed read only costs a warning.
			all = append(all, findings...)
		}
	}
	return all
}
