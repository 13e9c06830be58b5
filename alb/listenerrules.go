package alb

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/elb"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/ingress"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// rulesOf finds the listener rules of an action by the target groups that they forward to. A preview or header rule may
// have the same ones. If no rule has just the expected conditions, each is assigned to the backend with the nearest
// conditions.
func (r *router) rulesOf(in *traffic.Intent, lb loadBalancer, a action) ([]elb.Rule, error) {
	expected, err := r.ruleConditions(lb, actionBackend(a.name))
	if err != nil {
		return nil, err
	}
	stable, _ := a.groupFor(services(in).Stable)
	canary, _ := a.groupFor(services(in).Canary)
	var exact, others []elb.Rule
	for _, rule := range lb.snapshot.Rules {
		_, hasStable := rule.Weights[lb.id(stable)]
		_, hasCanary := rule.Weights[lb.id(canary)]
		if (hasStable || hasCanary) && slices.Contains(expected, rule.Conditions) {
			exact = append(exact, rule)
		} else if hasStable {
			others = append(others, rule)
		}
	}
	missing := slices.ContainsFunc(expected, func(conditions elb.Conditions) bool {
		return !slices.ContainsFunc(exact, func(rule elb.Rule) bool { return rule.Conditions == conditions })
	})
	if !missing {
		return exact, nil
	}
	siblings := r.siblingsOf(lb, a, stable)
	return append(exact, slices.DeleteFunc(others, func(rule elb.Rule) bool {
		return slices.ContainsFunc(siblings, func(s sibling) bool {
			order := cmp.Compare(rule.Conditions.Distance(s.conditions), rule.Conditions.Distance(expected))
			hasSiblingsWeights := weightDifference(lb, s.action, rule) == "" && weightDifference(lb, a, rule) != ""
			return order < 0 || order == 0 && hasSiblingsWeights
		})
	})...), nil
}

// sibling is another backend of the Ingress that forwards to stable's target group.
type sibling struct {
	action     action
	conditions []elb.Conditions
}

func (r *router) siblingsOf(lb loadBalancer, ours action, stable targetGroup) []sibling {
	var siblings []sibling
	for backend := range sets.New(backends(lb.ingress)...).Delete(actionBackend(ours.name)) {
		a := action{groups: []targetGroup{{service: backend.Service, port: backend.Port, weight: 1}}}
		if backend.Port == ingress.UseAnnotation {
			a, _ = parseAction(backend.Service, r.key("actions", backend.Service), lb.ingress)
		}
		if slices.ContainsFunc(a.groups, func(g targetGroup) bool { return lb.id(g) == lb.id(stable) }) {
			conditions, _ := r.ruleConditions(lb, backend) // LBC makes no rule of conditions that do not parse.
			siblings = append(siblings, sibling{a, conditions})
		}
	}
	return siblings
}

// ruleConditions gives the conditions of a backend's rules, as the load balancer controller usually spells them.
func (r *router) ruleConditions(lb loadBalancer, backend ingress.Backend) ([]elb.Conditions, error) {
	annotated, err := r.conditions(lb.ref, lb.ingress, backend.Service)
	var all []elb.Conditions
	if ingress.BackendOf(lb.ingress["spec"], "defaultBackend") == backend {
		all = append(all, elb.Summarise(nil))
	}
	for path := range ingress.Paths(lb.ingress) {
		if path.Backend == backend {
			all = append(all, elb.Summarise(r.pathConditions(lb.ingress, path, annotated)))
		}
	}
	return all, err
}
