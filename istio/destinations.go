package istio

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/service"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/weighted"
)

// portsOf returns the ports of the Service that a destination names, and the port that the destination asks for. There
// are no ports unless that Service exists in the Rollout's namespace.
func (w planned) portsOf(ctx context.Context, route weighted.Rule, role traffic.Role) (service.Ports, int64, error) {
	destination := route.Find(role).Doc["destination"]
	at := parseHost(resource.String(destination, "host"), w.Namespace)
	if at.namespace != w.Intent.Namespace {
		return nil, 0, nil
	}
	stored, err := service.Stored(ctx, w, w.Intent.Ref(service.Kind, at.name))
	return service.PortsOf(stored), resource.Int(destination, "port", "number"), err
}

func (w planned) findMissingPort(ctx context.Context) error {
	return w.table.FindMissingPort(ctx, w.routes, w)
}

func (w planned) findOtherProtocol(ctx context.Context) error {
	if len(w.table.rules) > 0 { // Subsets share one Service.
		return nil
	}
	for _, route := range onlyHTTP(w.routes) {
		var both []service.Port
		for _, role := range []traffic.Role{traffic.Stable, traffic.Canary} {
			ports, number, err := w.portsOf(ctx, route, role)
			if err != nil {
				return err
			}
			if port, found := ports.Find(strconv.FormatInt(number, 10)); found {
				both = append(both, port)
			} else if number == 0 && len(ports) == 1 {
				both = append(both, ports[0])
			}
		}
		if len(both) == 2 && isHTTP2(both[0]) != isHTTP2(both[1]) {
			return w.Errorf("%s leads to the port %q of stable and %q of the canary, and only one of them is HTTP/2",
				route, cmp.Or(both[0].AppProtocol, both[0].Name), cmp.Or(both[1].AppProtocol, both[1].Name)).
				WithHint("give both Services' ports the same name and appProtocol")
		}
	}
	return nil
}

func isHTTP2(port service.Port) bool {
	protocol, _, _ := strings.Cut(strings.ToLower(cmp.Or(port.AppProtocol, port.Name)), "-")
	return protocol == "grpc" || protocol == "http2" || protocol == "kubernetes.io/h2c"
}

// findShortHost finds a host such as web.shop, which Istio takes literally. It only warns where ServiceEntries may not
// be listed. It checks the DestinationRules' hosts here too, since refusing those objects would stop a decrease.
func (w planned) findShortHost(ctx context.Context) error {
	holders := map[string]traffic.Ref{}
	for _, rule := range w.table.rules {
		holders[resource.String(rule.doc, "spec", "host")] = w.Intent.Ref(destinationRuleKind, rule.Name)
	}
	for _, claim := range w.Entry.Claims {
		name, _, _ := strings.Cut(claim, "/")
		holders[name] = w.Ref
	}
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(holders)) {
		at := parseHost(name, "")
		short := at.name + "." + at.namespace
		if at.namespace != w.Intent.Namespace || name != short && name != short+".svc" {
			continue
		}
		entries, _ := traffic.ListWidely(ctx, w, serviceEntryKind, w.Namespace)
		if !slices.ContainsFunc(entries, func(entry resource.Object) bool { return slices.Contains(hostsOf(entry), name) }) {
			_, err := w.Get(ctx, traffic.Every(serviceEntryKind, ""))
			errs = append(errs, err, traffic.WarnUnless(err == nil || errors.Is(err, traffic.ErrNotFound), holders[name].
				Errorf("Istio does not expand the host %s, so it leads to no Service", name).
				WithHint("write %s.svc.cluster.local, unless a ServiceEntry has that host", short)))
		}
	}
	return errors.Join(errs...)
}
