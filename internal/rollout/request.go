package rollout

import (
	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// Request is what one SetWeight asks for, or would, and how much of that the Rollout's pods allow.
type Request struct {
	Weight      int64
	Experiments []v1alpha1.WeightDestination
	// Hashes are those of the UpdateHash before it, or nil if there was none.
	Hashes *traffic.Pair
	// Aborting makes the plan increase nothing, and drain an object that cannot be planned. The object's
	// errors are then only warnings.
	Aborting bool
	// Cluster names the Rollout's cluster. Without it, each entry keeps the name that it has.
	Cluster string

	// Lowest is the least weight that stable's pods allow.
	Lowest int64
	// IncreaseLimit, if set, is the most weight that the canary's pods allow. Routing says which routes they allow.
	IncreaseLimit *int64
	Routing       traffic.Routing
}

// NewRequest returns the request for a weight, with the revisions in the Rollout's status. It assumes that both
// revisions have their pods.
func NewRequest(ro *v1alpha1.Rollout, weight int32, experiments []v1alpha1.WeightDestination) Request {
	asked := Request{Weight: int64(weight), Experiments: experiments, Aborting: Aborting(ro), Routing: traffic.AllRoutes}
	if ro.Status.StableRS != "" {
		asked.Hashes = &traffic.Pair{Stable: ro.Status.StableRS, Canary: ro.Status.CurrentPodHash}
	}
	return asked
}

// KeepWeights returns the request of an abort that must wait for stable's pods. It removes only the header,
// mirror and cookie routes.
func KeepWeights(ro *v1alpha1.Rollout) Request { return Request{Aborting: true, Lowest: MaxWeight(ro)} }

// IntentFor returns the finished Intent for a request. The plugin and every command plan with it as it is.
func IntentFor(ro *v1alpha1.Rollout, asked Request) *traffic.Intent {
	in := Intent(ro, int32(asked.Weight), asked.Experiments)
	in.Cluster, in.Hashes, in.Aborting = asked.Cluster, hashesFor(ro, asked), asked.Aborting
	in.IncreaseLimit, in.Routing = asked.IncreaseLimit, min(in.Routing, asked.Routing)
	if asked.Aborting {
		// The controller's weight may be older than an abort that took it to 0.
		in.IncreaseLimit, in.Experiments, in.Routes = new(int64(0)), nil, nil
	}
	if asked.Lowest > asked.Weight {
		in.Weight, in.IncreaseLimit, in.Experiments = asked.Lowest, new(int64(0)), nil
		if Weights(ro).Canary.PodTemplateHash != in.Revision {
			in.Routing, in.Revision = traffic.NoRoutes, "" // Routes and cookies would reach the former canary.
		}
	}
	return in
}

// hashesFor returns the revisions that the subsets are to select, or nil to leave them.
func hashesFor(ro *v1alpha1.Rollout, asked Request) *traffic.Pair {
	routed, aborted := Weights(ro).Canary, asked.Aborting && Aborted(ro)
	hashes := &traffic.Pair{Stable: ro.Status.StableRS}
	mayHaveTraffic := routed.Weight > 0 || !asked.Aborting && routed.PodTemplateHash != ""
	switch {
	case asked.Lowest > asked.Weight && mayHaveTraffic:
		hashes.Canary = routed.PodTemplateHash // The canary keeps weight, so it must keep the pods that serve it.
	case aborted && asked.Weight == 0:
		hashes.Canary = hashes.Stable // A user's own route to the canary's subset then works without its pods.
	case aborted:
		hashes.Canary = ro.Status.CurrentPodHash
	case asked.Hashes == nil && StableMoved(ro):
		// This call comes before UpdateHash, but a decrease must not reach the pods that stable used to select.
		hashes.Canary = routed.PodTemplateHash
	default:
		return asked.Hashes
	}
	return hashes
}
