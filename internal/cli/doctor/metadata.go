package doctor

import (
	"context"
	"fmt"
	"strings"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/config"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/albstatus"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

func statusOf(albs []v1alpha1.ALBStatus, ingress string) v1alpha1.ALBStatus {
	for _, status := range albs {
		if status.Ingress == ingress {
			return status
		}
	}
	return v1alpha1.ALBStatus{}
}

// checkMetadata compares status.albs with the cluster. It does not ask AWS.
func (e *diagnosis) checkMetadata(ctx context.Context, cfg config.Config) {
	source := albstatus.SourceOf(cfg)
	if source == nil {
		return
	}
	const remedy = "the plugin refreshes it every --alb-refresh-interval; " +
		"if it lasts, check that the plugin runs and may ask AWS, and its warnings"
	stored, clean := rollout.ALBs(e.ro), true
	env := traffic.Env{Reader: e.Client, Lister: e.Client, NotBefore: e.started}
	fresh, err := source.ALBStatus(ctx, rollout.Intent(e.ro, 0, nil), env, stored)
	if err != nil {
		e.addErr(Warning, "metadata", err)
		return
	}
	for _, target := range source.Targets(rollout.Key(e.ro)) {
		had, now := statusOf(stored, target.Name), statusOf(fresh, target.Name)
		ingress, _ := e.Client.Get(ctx, target.Ref)
		hosts := strings.ToLower(resource.Text(resource.Get(ingress, "status", "loadBalancer", "ingress")))
		switch {
		case had.StableTargetGroup != now.StableTargetGroup || had.CanaryTargetGroup != now.CanaryTargetGroup:
			message := "status.albs is stale for %s: it has target groups %q and %q, but the bindings have %q and %q"
			e.add(Fault, "metadata", fmt.Sprintf(message, target.Ref,
				had.StableTargetGroup.FullName, had.CanaryTargetGroup.FullName,
				now.StableTargetGroup.FullName, now.CanaryTargetGroup.FullName), remedy)
		case hosts != "null" && !strings.Contains(hosts, strings.ToLower(had.LoadBalancer.Name)):
			message := "status.albs is stale for %s: load balancer %s is not in the Ingress's status"
			e.add(Fault, "metadata", fmt.Sprintf(message, target.Ref, had.LoadBalancer.Name), remedy)
		case had.StableTargetGroup.ARN == "":
			e.add(Warning, "metadata", target.String()+" has no target groups yet",
				"read the Ingress's events and the load balancer controller's log")
		default:
			continue
		}
		clean = false
	}
	if clean {
		e.ok("metadata", "status.albs agrees with the Ingresses and their TargetGroupBindings")
	}
}
