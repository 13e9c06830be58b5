package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/affinity"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/config/lenient"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

const (
	maxSettle                 = 5 * time.Minute
	defaultMinStableAvailable = "50%"
	// MinScaleDownDelay is long enough for Traefik, ingress-nginx and Istio to apply a write at their usual pace.
	MinScaleDownDelay = 5 * time.Second
)

// Settings are the keys of the block that belong to no router.
type Settings struct {
	Settle             time.Duration    `json:"settle" help:"How long proxies get to see a write before a step goes on, at most 5m. Default 0, and at least 5s before pods are removed."`
	MinStableAvailable string           `json:"minStableAvailable" help:"How many available pods stable needs before an abort or a cleanup returns traffic to it: a number, or a percentage of spec.replicas. Default 50%."`
	IgnoreChecks       []string         `json:"ignoreChecks" help:"The ids of checks that are not to run for this Rollout."`
	SessionAffinity    *affinity.Cookie `json:"sessionAffinity" help:"Keep each visitor on one version during an update, with a cookie. For Istio, Gateway API and a TraefikService. ALB and NGINX beside them need their own stickiness."`
}

// check validates the settings. It resets an invalid minStableAvailable to the default, since an abort still needs one.
func (s *Settings) check() (errs []error) {
	if s.Settle < 0 || s.Settle > maxSettle {
		hint := fmt.Sprintf("give a time from 0s to %s", maxSettle)
		errs = append(errs, traffic.Invalid(fmt.Sprintf("settle is %s", s.Settle), hint))
	}
	if _, _, ok := s.parseMinStable(); !ok {
		errs = append(errs, traffic.Invalid(fmt.Sprintf("minStableAvailable is %.60q", s.MinStableAvailable),
			"give a whole number of pods such as 3, or a percentage from 0% to 100%"))
		s.MinStableAvailable = ""
	}
	if s.SessionAffinity != nil {
		for _, fault := range s.SessionAffinity.Faults() {
			errs = append(errs, traffic.Invalid(fault.Cause, fault.Remedy))
		}
	}
	return errs
}

// checkAffinity refuses sessionAffinity if no router of the config can carry it out.
// Beside one that can, each of the others has a check that it is sticky in its own way.
func (l Loader) checkAffinity(config Config) (errs []error) {
	for _, definition := range l.Definitions() {
		if config.SessionAffinity == nil || !config.Has(definition.Name) {
			continue
		}
		if slices.ContainsFunc(definition.Writes, (*traffic.Kind).HasSessionAffinity) {
			return nil
		}
		errs = append(errs, traffic.Invalid("sessionAffinity does not work on "+definition.Name,
			strings.TrimSuffix("remove it, and "+definition.Stickiness, ", and ")))
	}
	return errs
}

func (s Settings) parseMinStable() (n int64, percent, ok bool) {
	text, percent := strings.CutSuffix(cmp.Or(s.MinStableAvailable, defaultMinStableAvailable), "%")
	n, ok = lenient.Int(text, 32)
	return n, percent, ok && n >= 0 && (!percent || n <= 100)
}

// MinStablePods returns minStableAvailable in pods. A percentage is rounded up, and the result is at most replicas.
func (s Settings) MinStablePods(replicas int64) int64 {
	n, percent, _ := s.parseMinStable()
	if percent {
		return (n*replicas + 99) / 100
	}
	return min(n, replicas)
}

// CheckStable returns an error while stable has too few available pods to be given
// traffic that the controller did not ask for.
func (s Settings) CheckStable(ro *v1alpha1.Rollout, stable rollout.Pods) error {
	needed := s.MinStablePods(rollout.Replicas(ro))
	if stable.Available >= needed {
		return nil
	}
	return rollout.Ref(ro).
		Errorf("the weights stay while stable has fewer than the %d available pods of minStableAvailable", needed).
		WithHint("make the pods of revision %s ready; traffic then returns by itself", ro.Status.StableRS)
}

// LowestWeight returns the least weight that the canary must keep because stable lacks pods. It limits only the
// decreases that Lanekeeper makes on its own. A weight that the controller asks for is always followed down.
func (s Settings) LowestWeight(ro *v1alpha1.Rollout, pods rollout.Revisions) int64 {
	replicas, most := rollout.Replicas(ro), rollout.MaxWeight(ro)
	short := pods.Stable.Available < s.MinStablePods(replicas)
	// After a promotion, the stable and the canary destination select the same pods.
	samePods := rollout.StableMoved(ro) || rollout.Weights(ro).Canary.PodTemplateHash == ro.Status.StableRS
	onlyStableHasPods := pods.Routed.Available == 0 && pods.Stable.Available > 0
	stableIsGrowing := short || rollout.Aborting(ro) || pods.Canary.Available == 0
	switch {
	case pods.Stable.Available >= replicas, samePods, onlyStableHasPods:
		return 0
	case rollout.Canary(ro).DynamicStableScale && stableIsGrowing:
		return most - most*pods.Stable.Available/replicas // Stable takes the share that its pods can carry.
	case short:
		return most
	}
	return 0
}

// ScaleDownDelay is how long pods must outlive the write that took their traffic away.
func (s Settings) ScaleDownDelay() time.Duration { return max(s.Settle, MinScaleDownDelay) }
