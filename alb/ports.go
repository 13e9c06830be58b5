package alb

import (
	"cmp"
	"context"
	"errors"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/service"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// destination is one of the Rollout's Services, as an action should name it.
type destination struct {
	service, port string
	role          traffic.Role
	// existing is the action's present entry for the Service, if any.
	existing targetGroup
}

// entry returns the entry that the action has for the destination, or is to have.
func (d destination) entry() targetGroup {
	if d.existing.port == d.port {
		return d.existing
	}
	return targetGroup{
		key: d.service + ":" + d.port, service: d.service, port: d.port, fields: groupFields(d.service, d.port), absent: true,
	}
}

// destinations finds the ports of stable and the canary. It fails for a Service or port that does not exist, which
// would stop every change to the Ingress group.
func (r *router) destinations(
	ctx context.Context, in *traffic.Intent, a action, read traffic.Reader,
) (stable, canary destination, err error) {
	stable.role, canary.role = traffic.Stable, traffic.Canary
	var like service.Port
	for _, d := range []*destination{&stable, &canary} {
		d.service = services(in).Of(d.role)
		ref := in.Ref(service.Kind, d.service)
		ports, err := service.Read(ctx, read, ref)
		if had, ok := a.groupFor(d.service); err != nil && ok && in.Aborting && !errors.Is(err, traffic.ErrNotFound) {
			d.existing, d.port = had, had.port // An abort does not wait to check a port again.
			continue
		}
		if err == nil {
			r.choosePort(d, a, ports, like, stable.port)
			like, err = a.checkPort(ref, ports, d.port)
		}
		if err != nil {
			return stable, canary, err
		}
	}
	return stable, canary, nil
}

// choosePort sets a destination's existing entry and its port. The port is the configured one, or else the entry's, or
// else stable's only port or the canary's counterpart of stable's. The action's spelling of a port stays, because
// another spelling makes another target group.
func (r *router) choosePort(d *destination, a action, ports service.Ports, stable service.Port, stableSpelling string) {
	wanted, known := ports.Find(a.port)
	d.existing, _ = a.find(d.service, portMatcher(ports, wanted, known))
	// With alb.actions, servicePort is only the default, as each may serve its own port.
	decides := a.port != "" && len(r.config.Actions) == 0
	switch {
	case portMatcher(ports, wanted, known)(d.existing.port):
		d.port = d.existing.port
	case decides:
		d.port = a.port
	case d.existing.port != "" || d.role == traffic.Stable:
		d.port = cmp.Or(d.existing.port, a.port)
		if d.port == "" && len(ports) == 1 {
			d.port = ports[0].String()
		}
	default:
		if _, ok := ports.Find(stableSpelling); ok {
			d.port = stableSpelling
		} else if port, ok := ports.Counterpart(stable); ok {
			d.port = port.String()
		}
	}
}

// portMatcher returns a function that accepts the name and the number of the wanted port. Unless known, it accepts
// none.
func portMatcher(ports service.Ports, wanted service.Port, known bool) func(string) bool {
	return func(spelling string) bool {
		port, ok := ports.Find(spelling)
		return ok && known && port == wanted
	}
}

// experimentGroup returns the entry for an experiment's Service, on the counterpart of stable's port. Such a Service
// exposes container ports, so a number like stable's may be another port.
func (a action) experimentGroup(
	ref traffic.Ref, ports service.Ports, stable service.Port, stableSpelling string,
) (targetGroup, error) {
	wanted, known := ports.Counterpart(stable)
	isWanted := portMatcher(ports, wanted, known)
	d := destination{service: ref.Name}
	d.existing, _ = a.find(ref.Name, isWanted)
	switch {
	case isWanted(d.existing.port) || !known:
		d.port = d.existing.port
	case isWanted(stableSpelling):
		d.port = stableSpelling
	default:
		d.port = wanted.String()
	}
	_, err := a.checkPort(ref, ports, d.port)
	return d.entry(), err
}

func (a action) checkPort(ref traffic.Ref, ports service.Ports, spelling string) (service.Port, error) {
	port, ok := ports.Find(spelling)
	switch {
	case ok:
		return port, nil
	case spelling == "":
		return port, ref.Errorf("it is unclear which of its ports (%s) action %s should use", ports, a.name).
			WithHint("set alb.servicePort, or give each Ingress its own under alb.servicePorts")
	}
	return port, ref.Errorf("it has no port %s for action %s (it has: %s)", spelling, a.name, ports).
		WithHint("correct alb.servicePort, alb.servicePorts or the action, or add the port")
}
