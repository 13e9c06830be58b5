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

// The refusals that run for every router. The planner runs them, as it does a router's own.
var (
	// ServiceSelectsNoPod runs on the change of each object.
	ServiceSelectsNoPod = traffic.Check{
		ID: "service-selects-no-pod", Severity: traffic.Refusal, Find: findServiceWithoutPods,
		Summary: "A Service of the Rollout selects a label that its pods lack, so its share would get 503.",
	}
	// ServiceSelectsOtherRevision runs on the change of each object.
	ServiceSelectsOtherRevision = traffic.Check{
		ID: "service-selects-other-revision", Severity: traffic.Refusal, Find: findOtherRevision,
		Summary: "The Service that gets stable's weight does not select stable's hash, so its " +
			"requests also reach the canary.",
	}
	// RouteWithoutPods runs on the intent alone, since its step writes no object.
	RouteWithoutPods = traffic.Check{
		ID: "route-without-pods", Severity: traffic.Refusal, Find: findRouteWithoutPods,
		Summary: "No step gives the canary a pod while a header or mirror route is wanted.",
	}
)

// Refusals lists the refusals that run for every router.
func Refusals() []traffic.Check {
	return []traffic.Check{ServiceSelectsNoPod, ServiceSelectsOtherRevision, RouteWithoutPods, WeightsOverTotal}
}

// Subject is what a RolloutCheck inspects.
type Subject struct {
	Rollout *v1alpha1.Rollout
	Routers []traffic.Router
	// UsualNames are the names that the plugin usually has. They are set only where its registered name is unknown.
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
			Summary: "The stable and the canary Service send one port to different container ports.",
		},
		{
			ID: "weights-bypassed", Find: findBypass,
			Summary: "A path reaches a Service or subset that selects every revision, so the canary " +
				"gets requests even at weight 0.",
		},
		{
			ID: "access-differs", Find: findDifferingAccess,
			Summary: "Two routers serve the same host and path, and only one asks for a login or limits source addresses.",
		},
		{
			ID: "plugin-name-typo", Find: findNameTypo,
			Summary: "The name of the plugin's block is nearly the usual one.",
		},
		{
			ID: "headers-differ", Find: findDifferingHeaders,
			Summary: "A header step names several headers, and one router needs all of them while another needs any one.",
		},
		{
			ID: "canary-overloaded", Find: findOverloadedCanary,
			Summary: "`setCanaryScale` leaves the canary so few pods that each gets at least three times its usual requests.",
		},
		{
			ID: "canary-scaled-to-zero", Find: findCanaryScaledToZero,
			Summary: "A step leaves the canary no pod while it has weight, or a header or mirror route.",
		},
	}
}

// Run returns the findings of every RolloutCheck but the ignored ones.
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
