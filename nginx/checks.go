package nginx

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/checks"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/ingress"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/proxy"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/service"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

func (r *router) Checks() []traffic.Check {
	return []traffic.Check{
		checks.OtherController.On("nginx-other-controller", r.findOtherController),
		checks.MissingPort.On("nginx-canary-port", findMissingPort),
		{
			ID: "nginx-shared-backend", Severity: traffic.Refusal, StopsPromotion: true,
			When: traffic.Subject.ServesCanary, Find: r.findSharedBackend,
			Summary: "Another Ingress leads to the canary Service or is a second canary, and ingress-nginx keeps only the " +
				"oldest.",
		},
		{
			ID: "nginx-dynamic-stable-scale", Severity: traffic.Refusal, Find: r.findEmptiedStable,
			Summary: "With `dynamicStableScale`, stable can be left with no pod, and ingress-nginx then answers every " +
				"request with 503.",
		},
		checks.Sibling.On("nginx-sibling-path", r.findTakenPath).Only(r.hasRule),
		{
			ID: "nginx-weight-ignored", Severity: traffic.Refusal, StopsPromotion: true,
			When: r.hasRule, Find: r.findIgnoredWeight,
			Summary: "The canary Ingress has both a weight and a header or cookie rule, and Higress would serve only the rule.",
		},
		checks.NotSticky.On("nginx-not-sticky", r.findMissingAffinity),
		{
			ID: "nginx-affinity-mode", Severity: traffic.Warning, Find: r.findBalancedAffinity,
			Summary: "Without `affinity-mode: persistent`, clients with an earlier canary's cookie all return at the next " +
				"update's first weight.",
		},
		{
			ID: "nginx-affinity-header", Severity: traffic.Warning,
			When: traffic.Subject.HasRoutes, Find: r.findAffinityBeforeHeader,
			Summary: "The stable Ingress has `affinity: cookie`, which keeps clients on stable despite a header route.",
		},
		checks.HeaderUnderscore.On("nginx-header-underscore", r.findUnderscore),
		{
			ID: "nginx-annotation-value", Severity: traffic.Warning, Find: r.findUnreadValue,
			Summary: "A configured `canary-by-*` value has a character, such as `@`, that ingress-nginx does not accept.",
		},
		{
			ID: "nginx-not-proxied", Severity: traffic.Refusal, StopsPromotion: true,
			When: traffic.Subject.ServesCanary, Find: r.findNotProxied,
			Summary: "The stable Ingress redirects its requests or passes TLS through, so the canary would get none.",
		},
	}
}

// findOtherController finds a stable Ingress whose controller reads no canary annotations. A custom annotation prefix
// suggests a controller that the table does not have, so that is not checked.
func (r *router) findOtherController(ctx context.Context, s traffic.Subject) error {
	if s.Live != nil && !s.ServesCanary() || r.prefix != defaultPrefix+"/" {
		return nil
	}
	ref := r.stableOf(s.Intent, s.Name)
	stable, err := s.Get(ctx, ref)
	if err != nil {
		return err
	}
	if ingress.HasPath(s.Doc, func(path ingress.Path) bool { return path.Port == ingress.UseAnnotation }) {
		return ref.Errorf("it routes to an ALB action, so no canary Ingress can split it").
			WithHint("name it under alb in place of nginx")
	}
	return ingress.FindOtherController(ctx, s, ref, stable, r.Name(), "canary annotations")
}

// proxyOf returns the proxy that serves the stable Ingress. Others can serve ingress-nginx's class, so the writer of
// the Ingress's status is the best evidence.
func (r *router) proxyOf(ctx context.Context, s traffic.Subject) proxy.Proxy {
	stable, _ := s.Get(ctx, r.stableOf(s.Intent, s.Name)) // Planning has read it.
	return r.proxyBy(ctx, s, resource.StatusManager(stable))
}

// proxyOfClass returns the proxy that the stable Ingress's class names. The checks for ingress-nginx's faults go by
// this, since during a move it still serves requests while another proxy writes the status.
func (r *router) proxyOfClass(ctx context.Context, s traffic.Subject) proxy.Proxy {
	return r.proxyBy(ctx, s, "")
}

// proxyBy returns the proxy that a field manager names or, without one, the class. The default is ingress-nginx.
func (r *router) proxyBy(ctx context.Context, s traffic.Subject, manager string) proxy.Proxy {
	stable, _ := s.Get(ctx, r.stableOf(s.Intent, s.Name)) // Planning has read it.
	row, controller, _ := ingress.ProxyOf(ctx, s, stable) // findOtherController reports the error.
	if named, ok := proxy.ForKeyword(cmp.Or(manager, controller+" "+ingress.ClassName(stable))); ok {
		return named
	}
	if controller == "" {
		return proxy.ForRouter(r.Name())
	}
	return row
}

// isOlder reports whether ingress-nginx is sure to read another Ingress before the canary. A manifest has no age.
func isOlder(other resource.Object, s traffic.Subject) bool {
	created := func(doc resource.Object) string { return resource.String(doc, "metadata", "creationTimestamp") }
	order := cmp.Or(cmp.Compare(created(other), created(s.Live)),
		cmp.Compare(s.Name, resource.String(other, "metadata", "name")))
	return created(other) != "" && (created(s.Live) == "" || order < 0)
}

func findMissingPort(ctx context.Context, s traffic.Subject) error {
	ref := s.Intent.Ref(service.Kind, s.Intent.Services.Canary)
	canary, err := service.Stored(ctx, s, ref)
	ports := service.PortsOf(canary)
	for path := range ingress.Paths(s.Doc) {
		// ingress-nginx also takes a targetPort.
		isNamed := func(port service.Port) bool {
			return slices.Contains([]string{port.Name, port.String(), port.Target}, path.Port)
		}
		if len(ports) > 0 && path.Port != ingress.UseAnnotation && !slices.ContainsFunc(ports, isNamed) {
			return ref.Errorf("it has no port %s, which the stable Ingress names for %s (it has: %s)", path.Port,
				path.Host+path.Path, ports).
				WithHint("give it the ports of Service %s", s.Intent.Services.Stable)
		}
	}
	return err
}

// findSharedBackend finds another Ingress of the class that leads to the canary Service and port, or is a second canary
// for one of its paths. It only warns unless that Ingress is older, and the proxy is known to keep the oldest.
func (r *router) findSharedBackend(ctx context.Context, s traffic.Subject) error {
	all, err := traffic.List(ctx, s, ingress.Kind, s.Namespace)
	errs, ours := []error{err}, slices.Collect(ingress.Paths(s.Doc))
	class, canaries := ingress.ClassName(s.Doc), r.Targets(s.Intent.NamespacedName)
	serving := r.proxyOfClass(ctx, s)
	mayKeepOldest := serving.KeepsOldest.Is || !serving.Known()
	for _, other := range all {
		ref := traffic.RefOf(ingress.Kind, other)
		if ingress.ClassName(other) != class || slices.Contains(canaries, traffic.Target{Ref: ref, Creates: true}) {
			continue
		}
		var found []error
		for path := range ingress.Paths(other) {
			samePath := func(own ingress.Path) bool {
				return own.Host == path.Host && own.Path == path.Path && own.Type == path.Type
			}
			sameBackend := func(own ingress.Path) bool { return own.Backend == path.Backend }
			if mayKeepOldest && slices.ContainsFunc(ours, sameBackend) {
				found = append(found, ref.Errorf("its path %s also leads to the canary Service %s, "+
					"and ingress-nginx keeps only the oldest definition of a backend", path.Host+path.Path, path.Service).
					WithHint("give that path a Service of its own, or delete it if it is left over"))
			} else if r.isOn(other, "canary") && slices.ContainsFunc(ours, samePath) {
				found = append(found, ref.Errorf("it is another canary for %s, and only one is used", path.Host+path.Path).
					WithHint("delete it"))
			}
		}
		errs = append(errs, traffic.WarnUnless(isOlder(other, s) && serving.KeepsOldest.Is, found...))
	}
	return errors.Join(errs...)
}

// findEmptiedStable finds dynamicStableScale on a proxy that fails every request while stable has no pod. It refuses
// the first weight, so that no update is left with most of its traffic moved. It only warns if no step has the full
// weight, or if the proxy is unknown.
func (r *router) findEmptiedStable(ctx context.Context, s traffic.Subject) error {
	if !s.Intent.DynamicStableScale || s.Intent.Weight == 0 || s.Intent.Aborting {
		return nil
	}
	switch serving := r.proxyOfClass(ctx, s); {
	case serving.Known() && !serving.NeedsStablePod.Is:
		return nil
	case s.Intent.EmptiesStable:
		return traffic.WarnUnless(serving.Known(), s.Intent.Rollout().
			Errorf("with dynamicStableScale, the step with the full weight leaves stable no pod, "+
				"and ingress-nginx then answers every request with 503").
			WithHint("remove that step, turn dynamicStableScale off, or ignore this check if another proxy serves it"))
	}
	return traffic.WarnUnless(false, s.Intent.Rollout().
		Errorf("with dynamicStableScale, stable can be down to its last pods, "+
			"and while none is ready ingress-nginx answers every request with 503").
		WithHint("turn dynamicStableScale off, or ignore this check if another proxy serves it"))
}

// hasRule reports whether the canary Ingress is to have a header or cookie rule, from a step or from the config.
func (r *router) hasRule(s traffic.Subject) bool {
	return annotationOf(s.Next, r.prefix+byHeader) != "" || annotationOf(s.Next, r.prefix+byCookie) != ""
}

// findIgnoredWeight finds a weight on a proxy that serves only the canary's header or cookie rule.
func (r *router) findIgnoredWeight(ctx context.Context, s traffic.Subject) error {
	if s.Intent.Weight == 0 || s.Intent.Aborting {
		return nil
	}
	if serving := r.proxyOf(ctx, s); serving.RuleDisablesWeight.Is {
		return s.Errorf("%s would ignore its weight, since it also has a header or cookie rule", serving.Name).
			WithHint("use header steps only at weight 0 and end the route before the first weight, " +
				"and configure no canary-by-* annotation")
	}
	return nil
}

// findNotProxied finds a stable Ingress that redirects its requests. For TLS passthrough it only warns.
func (r *router) findNotProxied(ctx context.Context, s traffic.Subject) error {
	ref := r.stableOf(s.Intent, s.Name)
	stable, err := s.Get(ctx, ref)
	for _, name := range []string{"permanent-redirect", "temporal-redirect", "ssl-passthrough"} {
		value := resource.Annotation(stable, r.prefix+name)
		if on, notBool := strconv.ParseBool(value); value != "" && (on || notBool != nil) {
			// Passthrough needs a flag of the controller, and leaves plain HTTP alone.
			return traffic.WarnUnless(name != "ssl-passthrough", ref.
				Errorf("with annotation %s, its requests never reach the choice of a backend", r.prefix+name).
				WithHint("remove the annotation, or name another Ingress"))
		}
	}
	return err
}

func (r *router) findUnderscore(ctx context.Context, s traffic.Subject) error {
	headers := []string{resource.Annotation(s.Next, r.prefix+byHeader)}
	proxies := func() []proxy.Proxy { return []proxy.Proxy{r.proxyOf(ctx, s)} }
	return checks.FindUnderscore(s.Intent.Rollout(), headers, proxies)
}

// findUnreadValue finds a configured value that ingress-nginx reads as empty, or that its webhook refuses.
func (r *router) findUnreadValue(_ context.Context, s traffic.Subject) error {
	var errs []error
	for _, name := range []string{byHeader, byHeaderValue, byCookie} {
		if value := r.annotations[r.prefix+name]; value != "" && !safeValue.MatchString(value) {
			errs = append(errs, s.Intent.Rollout().Errorf("ingress-nginx does not accept %.80q as %s", value, name).
				WithHint("use only letters, digits and . _ ~ / : -, or match a value with canary-by-header-pattern"))
		}
	}
	return errors.Join(errs...)
}
