package gateway

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/lists"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/proxy"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// findUnsupportedMirror finds a mirror step that the controller cannot serve. A GatewayClass's supportedFeatures count
// before the table, since they describe the version that runs.
func findUnsupportedMirror(ctx context.Context, s traffic.Subject) error {
	steps := lists.Filter(s.Routes, func(step traffic.ManagedRoute) bool { return len(step.Mirror) > 0 })
	if len(steps) == 0 {
		return nil
	}
	classes, unread := classesOf(ctx, s, s.Doc)
	controllers := append(controllersOf(s.Doc), lists.Map(classes, controllerOfClass)...)
	var errs []error
	isKnown := func(controller string) bool { return proxy.ForGateway(controller).Known() }
	if !slices.ContainsFunc(controllers, isKnown) {
		errs = append(errs, unread)
	}
	for _, controller := range controllers {
		p := proxy.ForGateway(controller)
		class, _ := lists.Find(classes, func(class resource.Object) bool { return controllerOfClass(class) == controller })
		mirror := supportOf(class, "HTTPRouteRequestMirror", p.Mirror.Is)
		if s.Kind == grpcRouteKind && p.Mirror.Is == proxy.No { // The feature is only about HTTPRoutes.
			mirror = proxy.No
		}
		percent := supportOf(class, "HTTPRouteRequestPercentageMirror", p.MirrorPercent.Is)
		for _, step := range steps {
			var err error
			switch {
			case mirror != proxy.Yes:
				err = s.Errorf("its controller %s cannot mirror, so %s would break the route", controller, step.Step()).
					WithHint("%s", withNote("remove the step, or abort the update", p.Mirror.Note))
			case percent != proxy.Yes && step.Percentage != 100:
				err = traffic.WarnUnless(percent == proxy.No, s.
					Errorf("its controller %s may not read percent, and %s would then mirror every request", controller, step.Step()).
					WithHint("%s", withNote("upgrade it, or set the step's percentage to 100", p.MirrorPercent.Note)))
			default:
				continue
			}
			errs = append(errs, &traffic.RouteError{Route: step.Name, Err: err})
		}
	}
	return errors.Join(errs...)
}

// withNote appends the table's note about a proxy to a remedy.
func withNote(remedy, note string) string {
	if note == "" {
		return remedy
	}
	return remedy + ". " + strings.TrimSuffix(strings.ReplaceAll(note, "`", ""), ".")
}

// findRejectedMatches finds a match that the proxy would reject or misread while the route's status stays green.
func (r *router) findRejectedMatches(ctx context.Context, s traffic.Subject) error {
	proxies, unread := proxiesOf(ctx, s, s.Doc)
	i := slices.IndexFunc(proxies, func(p proxy.Proxy) bool { return p.Limits.Is.Match != proxy.Size{} })
	if i < 0 {
		return nil // Other checks report a failed read.
	}
	p, t := proxies[i], r.read(s.Intent, s.Object)
	hostnames := hostnamesOnListeners(ctx, s, s.Doc)
	errs := []error{unread}
	for _, rule := range t.Chosen() {
		for _, doc := range matchesOf(rule.Doc) {
			if excess := sizeOf(s.Kind, hostnames, doc).Excess(p.Limits.Is.Match.Lenient()); excess != "" {
				errs = append(errs, s.Errorf("%s rejects %s, which has %s", p.Name, rule, excess).
					WithHint("match fewer values"))
			}
		}
	}
	copies, _ := t.copyRules(s.Routes) // Routes reports an error.
	for _, c := range copies {
		for _, doc := range c.matchDocs(s.Kind, spellingOf(proxies)) {
			var err error
			if excess := sizeOf(s.Kind, hostnames, doc).Excess(p.Limits.Is.Match); excess != "" {
				err = s.Errorf("%s would reject %s on %s, as a match would have %s", p.Name, c.step.Step(), c.base, excess).
					WithHint("match fewer or shorter values")
			} else if s.Kind == grpcRouteKind && p.Headers.Is == proxy.Globs && len(headerRegexes(doc)) > 0 {
				err = s.Errorf("%s reads a GRPCRoute's header values as globs, so %s would match no request",
					p.Name, c.step.Step()).
					WithHint("match an exact value or a prefix, with no * or ?")
			} else {
				continue
			}
			errs = append(errs, &traffic.RouteError{Route: c.step.Name, Err: err})
		}
	}
	return errors.Join(errs...)
}

// sizeOf measures the largest AWS listener rule that a match becomes. Each hostname gets a listener rule of its own.
func sizeOf(kind *traffic.Kind, hostnames []string, doc any) (size proxy.Size) {
	glob := func(values ...string) { size.Add(values, nil) }
	if i := slices.IndexFunc(hostnames, isWildcard); i >= 0 {
		glob(hostnames[i])
	} else if slices.ContainsFunc(hostnames, func(hostname string) bool { return hostname != "" }) {
		glob("host")
	}
	switch value := resource.String(doc, "path", "value"); {
	case kind == grpcRouteKind && resource.Get(doc, "method", "service") != nil &&
		resource.Get(doc, "method", "method") != nil:
		glob("/service/method")
	case value == "" || value == "/" && resource.String(doc, "path", "type") != "Exact":
		glob("/*")
	case resource.String(doc, "path", "type") == "RegularExpression":
		size.Add(nil, []string{value})
	case resource.String(doc, "path", "type") == "Exact":
		glob(value)
	default:
		glob(value, value+"/*")
	}
	if method := resource.String(doc, "method"); method != "" {
		glob(method)
	}
	for _, item := range resource.List(doc, "queryParams") {
		glob(resource.String(item, "value"))
	}
	for _, item := range resource.List(doc, "headers") {
		if value := resource.String(item, "value"); resource.String(item, "type") == "RegularExpression" {
			size.Add(nil, []string{value})
		} else {
			glob(globInList.FindAllString(value, -1)...)
		}
	}
	return size
}

// headerRegexes returns the patterns of a match's headers.
func headerRegexes(doc any) (patterns []string) {
	for _, item := range resource.List(doc, "headers") {
		if resource.String(item, "type") == "RegularExpression" {
			patterns = append(patterns, resource.String(item, "value"))
		}
	}
	return patterns
}

// findRenumberedMatches finds a copy whose matches have other indexes than its base's, where a filter restricts matches
// by index. Some of them would lose the restriction.
func findRenumberedMatches(s traffic.Subject, copies []managedRule) (errs []error) {
	for _, c := range copies {
		inPlace := true
		for i, m := range c.matches {
			inPlace = inPlace && m.from == i
		}
		for _, filter := range resource.List(c.base.Doc, "filters") {
			kind := resource.String(filter, "extensionRef", "kind")
			restricts := func(p proxy.Proxy) bool { return p.MatchFilter.Is == kind }
			if !inPlace && kind != "" && slices.ContainsFunc(proxy.All(), restricts) {
				errs = append(errs, &traffic.RouteError{Route: c.step.Name, Err: s.
					Errorf("%s would renumber the matches of %s, whose %s may restrict them by their numbers",
						c.step.Step(), c.base, kind).
					WithHint("give the step one value for each header")})
			}
		}
	}
	return errs
}
