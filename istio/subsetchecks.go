package istio

import (
	"context"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/checks"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/service"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/weighted"
)

// addedLabel matches the labels that Istio gives a pod or its endpoint.
var addedLabel = regexp.MustCompile(`^(([^/]*\.)?istio\.io|(topology\.|failure-domain\.beta\.)?kubernetes\.io)/`)

// findSubsetWithoutPods finds a stable or canary subset that can have no endpoint. It is a check of the VirtualService,
// since the DestinationRule must get its hashes in any case. It only warns of a subset that no route uses, or whose
// label only the pods of the stable ReplicaSet lack.
func (w planned) findSubsetWithoutPods(ctx context.Context) error {
	var errs []error
	for _, rule := range w.table.rules {
		for _, name := range []string{rule.StableSubsetName, rule.CanarySubsetName} {
			used := slices.ContainsFunc(w.Entry.Claims, func(claim string) bool { return strings.HasSuffix(claim, "/"+name) })
			errs = append(errs, traffic.WarnUnless(used, w.findLackingLabel(ctx, rule, name, rule.roleOf(name))))
		}
	}
	for _, route := range w.routes {
		for _, role := range []traffic.Role{traffic.Stable, traffic.Canary} {
			switch b := route.Find(role); {
			case b.Service.Namespace != w.Intent.Namespace:
			case b.IsSubset:
				errs = append(errs, w.findNarrowHost(ctx, route, b))
			default:
				errs = append(errs, w.findOwnSubset(ctx, route, b))
			}
		}
	}
	return traffic.Join(errs...)
}

func (w planned) findLackingLabel(ctx context.Context, rule hostRule, subset string, role traffic.Role) error {
	labels := rule.labelsOf(subset)
	maps.DeleteFunc(labels, func(key string, _ any) bool { return addedLabel.MatchString(key) })
	holder := w.Intent.Ref(destinationRuleKind, rule.Name)
	return checks.FindLackingLabel(ctx, w.Subject, role, holder, "subset "+subset, labels)
}

// findNarrowHost finds a Service whose selector leaves out a subset's pods. A subset has only its Service's endpoints.
func (w planned) findNarrowHost(ctx context.Context, route weighted.Rule, b weighted.Backend) error {
	in, name := w.Intent, b.Service.Name
	if name == in.Services.Of(b.Role) {
		return nil
	}
	if slices.Contains([]string{in.Services.Stable, in.Services.Canary, in.PingPong.Stable, in.PingPong.Canary}, name) {
		return w.Errorf("in %s, subset %s can have no endpoint, as the controller pins its host %s to another revision",
			route, b.Label, name).
			WithHint("take that Service out of the Rollout's stableService, canaryService and pingPong, and %s out of "+
				"its selector", hashLabel)
	}
	ref := in.Ref(service.Kind, name)
	stored, err := service.Stored(ctx, w, ref)
	// The controller takes the hash out of a Service that it has managed.
	if hash := service.Revision(stored); hash != "" && resource.Annotation(stored, v1alpha1.ManagedByRolloutsKey) == "" {
		return ref.Errorf("it selects only the revision %s, and is the host of both subsets", hash).
			WithHint("take %s out of its selector", hashLabel)
	}
	selector := resource.Map(stored, "spec", "selector")
	return errors.Join(err, checks.FindLackingLabel(ctx, w.Subject, b.Role, ref, "for subset "+b.Label+", it", selector))
}

// findOwnSubset checks a subset of the stable or canary Service, in a DestinationRule that the config does not name. If
// no DestinationRule of the namespace has the subset, it only warns, since another namespace's may.
func (w planned) findOwnSubset(ctx context.Context, route weighted.Rule, b weighted.Backend) error {
	subset := resource.String(b.Doc, "destination", "subset")
	if subset == "" {
		return nil
	}
	all, err := traffic.List(ctx, w, destinationRuleKind, w.Intent.Namespace)
	if err != nil {
		return err
	}
	for _, doc := range all {
		rule := hostRule{host: parseHost(resource.String(doc, "spec", "host"), w.Intent.Namespace), doc: doc}
		rule.Name = resource.String(doc, "metadata", "name")
		if rule.host.covers(host{b.Service.Name, b.Service.Namespace}) && rule.labelsOf(subset) != nil {
			return w.findLackingLabel(ctx, rule, subset, b.Role)
		}
	}
	return traffic.WarnUnless(false, w.
		Errorf("%s names subset %s of %s, which no DestinationRule in namespace %s defines", route, subset, b.Service.Name,
			w.Intent.Namespace).
		WithHint("define it, take it out of the destination, or ignore this check if another namespace has it"))
}
