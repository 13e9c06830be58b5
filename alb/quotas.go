package alb

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/ingress"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/proxy"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// ruleQuota is AWS's quota for one listener rule.
var ruleQuota = proxy.ForRouter("alb").Limits.Is.Match

// defaultMaxRules is the quota for a load balancer, which an account can have raised.
const defaultMaxRules = 100

// maxTargetGroups is the quota for a load balancer, which cannot be raised.
const maxTargetGroups = 100

// sizeOf measures the rule of a path. Conditions that do not parse count as none.
func (r *router) sizeOf(live resource.Object, path ingress.Path) (size proxy.Size) {
	annotated, _ := r.conditions(traffic.Ref{}, live, path.Service)
	for _, condition := range r.pathConditions(live, path, annotated) {
		size.Add(condition.Values().Globs, condition.Values().Regexes)
	}
	return size
}

// findOversizedHeaderRule finds a header rule past ruleQuota. Its host and path count too, and a Prefix other than /
// takes two values.
func (r *router) findOversizedHeaderRule(_ context.Context, s traffic.Subject) error {
	var errs []error
	for _, route := range s.Routes {
		names := (&headerPlanner{router: r, in: s.Intent}).namesOf(route.Name)
		for path := range ingress.Paths(s.Next) {
			if !slices.Contains(names, path.Service) || uses(s.Doc, path.Service) {
				continue
			}
			if excess := r.sizeOf(s.Next, path).Excess(ruleQuota); excess != "" {
				errs = append(errs, &traffic.RouteError{Route: route.Name, Err: s.
					Errorf("AWS would refuse %s on %s: the rule would have %s", route.Step(), describePath(path), excess).
					WithHint("match fewer values, or join them in one regex")})
				break
			}
		}
	}
	return errors.Join(errs...)
}

func describePath(path ingress.Path) string { return cmp.Or(path.Host+path.Path, "all paths") }

func (p planned) findOversizedPath(context.Context) error {
	for _, path := range pathsTo(p.Doc, p.action.name) {
		if excess := p.router.sizeOf(p.Doc, path).Excess(ruleQuota.Lenient()); excess != "" {
			return p.Errorf("AWS rejects the rule for %s, which has %s", describePath(path), excess).
				WithHint("match fewer values, or split the path")
		}
	}
	return nil
}

func (r *router) findTooManyRules(ctx context.Context, s traffic.Subject) error {
	others, err := r.otherMembers(ctx, s)
	rules := 0
	for _, member := range append(others, s.Next) {
		listeners, _ := r.listeners(member)
		rules += listeners * len(slices.Collect(ingress.Paths(member)))
	}
	if rules > defaultMaxRules {
		return s.Errorf("with its header rules the load balancer has %d rules, and AWS's default quota is %d", rules,
			defaultMaxRules).
			WithHint("have the quota raised and ignore this check, or use fewer paths; past it, the whole Ingress group fails")
	}
	return err
}

// findTooManyTargetGroups counts the target groups of the whole Ingress group, when the write adds one.
func (p planned) findTooManyTargetGroups(ctx context.Context) error {
	if len(p.action.groups) <= len(p.before.groups) {
		return nil
	}
	others, err := p.router.otherMembers(ctx, p.Subject)
	all := sets.New[string]()
	for _, member := range append(others, p.Next) {
		all.Insert(p.router.targetGroupsOf(member)...)
	}
	if all.Len() > maxTargetGroups {
		return p.Errorf("the load balancer would have more than AWS's quota of %d target groups, "+
			"which stops every change to the Ingress group", maxTargetGroups).
			WithHint("move some Ingresses or paths to another load balancer; each Rollout needs two target groups")
	}
	return err
}

// targetGroupsOf names the target groups that an Ingress forwards to. The load balancer controller makes one for
// each Ingress, Service and port.
func (r *router) targetGroupsOf(live resource.Object) (names []string) {
	own := traffic.RefOf(ingress.Kind, live).Path() + "/"
	for backend := range sets.New(backends(live)...).Delete(ingress.Backend{}) {
		if backend.Port != ingress.UseAnnotation {
			names = append(names, own+backend.Service+":"+backend.Port)
			continue
		}
		a, _ := parseAction(backend.Service, r.key("actions", backend.Service), live) // A redirect has none.
		for _, g := range a.groups {
			if g.service == "" {
				names = append(names, g.key) // Several Ingresses can name one ARN.
			} else {
				names = append(names, own+g.key)
			}
		}
	}
	return names
}
