package istio

import (
	"fmt"
	"slices"
	"strings"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

const hashLabel = v1alpha1.DefaultRolloutUniqueLabelKey

// labelSubsets sets the pod template hash of a DestinationRule's stable and canary subsets, and no other label. A new
// stable hash is a prerequisite: a decrease that was written before it would send traffic to the old pods.
func (r *router) labelSubsets(in *traffic.Intent, obj traffic.Object) (traffic.Desired, error) {
	var desired traffic.Desired
	subsets := resource.List(obj.Doc, "spec", "subsets")
	names := subsetList.Identities(subsets)
	want := desired.Want.In("spec", "subsets")
	var live, wanted traffic.Shares
	for _, rule := range r.rules {
		if rule.Name != obj.Name {
			continue
		}
		for _, name := range []string{rule.StableSubsetName, rule.CanarySubsetName} {
			i := slices.Index(names, name)
			if i < 0 {
				return desired, obj.Errorf("it has no subset %q (it has: %s)", name, listFirst(names)).
					WithHint("add the subset, or correct its name in the Rollout")
			}
			desired.Claim(name)
			had, hash := resource.String(subsets[i], "labels", hashLabel), in.Hashes.Canary
			if name == rule.StableSubsetName {
				hash = in.Hashes.Stable
				if hash != had {
					desired.Direction = traffic.Prerequisite
				}
			}
			if label := want.In(name, "labels", hashLabel).Drop(); hash != "" {
				label.Set(hash).Own()
			}
			live = append(live, traffic.Share{Name: name, SelectsPods: true, Hash: had})
			wanted = append(wanted, traffic.Share{Name: name, SelectsPods: true, Hash: hash})
		}
	}
	for _, service := range in.FormerExperiments {
		// The built-in router makes a subset for each experiment template, which no route uses.
		if i := slices.Index(names, service); i >= 0 && len(resource.Map(subsets[i], "labels")) == 1 && !obj.Recorded {
			want.In(service).Drop()
		}
	}
	// While this annotation names the Rollout, the controller takes the object for an orphan and strips the labels.
	if resource.Annotation(obj.Doc, v1alpha1.ManagedByRolloutsKey) == in.Name {
		desired.Want.In("metadata", "annotations", v1alpha1.ManagedByRolloutsKey).Drop()
	}
	desired.Splits = []traffic.Split{{Route: "subsets", Live: live, Wanted: wanted}}
	return desired, nil
}

// listFirst joins the first few items, for a message.
func listFirst(items []string) string {
	const most = 10
	switch {
	case len(items) == 0:
		return "none"
	case len(items) > most:
		return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
	}
	return strings.Join(items, ", ")
}
