package alb

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// groupAnnotations decide whether a target group can reach its pods, and whether it finds them healthy.
var groupAnnotations = []string{
	"target-type", "backend-protocol", "backend-protocol-version",
	"healthcheck-path", "healthcheck-port", "healthcheck-protocol", "success-codes",
}

func hasNodePort(service resource.Object) bool {
	kind := resource.String(service, "spec", "type")
	return kind == "NodePort" || kind == "LoadBalancer"
}

// addedWithoutNodePort calls report for each ClusterIP Service that the write adds with the wanted target type. The
// type is "" where it depends on a flag of LBC that no object shows.
func (p planned) addedWithoutNodePort(ctx context.Context, wanted string, report func(name string) error) error {
	var errs []error
	for _, g := range p.action.groups {
		if _, had := p.before.groupFor(g.service); had || g.service == "" {
			continue
		}
		added, err := p.service(ctx, g.service)
		if role, _ := p.Intent.ExperimentRole(g.service); role == traffic.Experimental {
			err = nil // In a preview it does not exist yet.
		}
		stable, stableErr := p.service(ctx, services(p.Intent).Stable)
		errs = append(errs, err, stableErr)
		targetType, stableType := p.annotation(added, "target-type"), p.annotation(stable, "target-type")
		// A ClusterIP Service that has the same annotation and is served shows that the type is ip.
		isLikeStable := targetType == stableType && !hasNodePort(stable) && (targetType == "" || len(p.before.groups) > 0)
		isReachable := hasNodePort(added) || targetType == "ip" || isLikeStable
		if err != nil || stableErr != nil || isReachable {
			continue
		}
		if targetType == stableType {
			binding := bindingOf(ctx, p, p.Ref, services(p.Intent).Stable)
			targetType = cmp.Or(resource.String(binding, "spec", "targetType"), targetType)
		}
		params, err := classParams(ctx, p, p.Doc)
		errs = append(errs, err)
		if cmp.Or(resource.String(params, "targetType"), targetType) == wanted {
			errs = append(errs, report(g.service))
		}
	}
	return errors.Join(errs...)
}

func (p planned) findInstanceWithoutNodePort(ctx context.Context) error {
	return p.addedWithoutNodePort(ctx, "instance", func(name string) error {
		return p.Errorf("Service %s is ClusterIP and the target type is instance, "+
			"so the load balancer controller would fail the whole Ingress group", name).
			WithHint("set target-type: ip on the Ingress; or make the Service a NodePort, which an experiment's cannot be")
	})
}

func (p planned) findUnknownTargetType(ctx context.Context) error {
	return p.addedWithoutNodePort(ctx, "", func(name string) error {
		return p.Errorf("Service %s is ClusterIP, so the whole Ingress group fails unless the default target type is ip",
			name).
			WithHint("set target-type: ip on the Ingress")
	})
}

func (p planned) findDifferingServices(ctx context.Context) error {
	pair := services(p.Intent)
	stable, err := p.service(ctx, pair.Stable)
	if err != nil {
		return err
	}
	var errs []error
	for _, g := range p.action.groups {
		role, _ := p.Intent.ExperimentRole(g.service)
		if g.service != pair.Canary && role != traffic.Experimental {
			continue
		}
		other, err := p.service(ctx, g.service)
		i := slices.IndexFunc(groupAnnotations, func(name string) bool {
			return p.annotation(other, name) != p.annotation(stable, name)
		})
		if i >= 0 && (err == nil || role == traffic.Experimental) {
			err = p.Errorf("Services %s and %s differ in annotation %s, so only one target group may be healthy",
				pair.Stable, g.service, p.router.prefix+groupAnnotations[i]).
				WithHint("move the annotation to the Ingress, or give both Services the same")
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}
