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
	// had is the action's present entry for the Service, if any.
	had group
}

// entry is the one that the action has for the destination, or is to have.
func (d destination) entry() group {
	if d.had.port == d.port {
		return d.had
	}
	return group{
		key: d.service + ":" + d.port, service: d.service, port: d.port, fields: groupFields(d.service, d.port), absent: true,
	}
}

// destinations finds the ports of stable and the canary. A Service or port that does not
// exist would stop the controller for the whole Ingress group, so none is ever named.
func (r *router) destinations(
	ctx context.Context, in *traffic.Intent, a action, read traffic.Reader,
) (stable, canary destination, err error) {
	stable.role, canary.role = traffic.Stable, traffic.Canary
	var like service.Port
	for _, d := range []*destination{&stable, &canary} {
		d.service = services(in).Of(d.role)
		ref := in.Ref(service.Kind, d.service)
		ports, err := service.Read(ctx, read, ref)
		if had, ok := a.written(d.service); err != nil && ok && in.Aborting && !errors.Is(err, traffic.ErrNotFound) {
			d.had, d.port = had, had.port // An abort does not wait to check a port again.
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

// choosePort keeps the spelling of a port that the action has, because another
// spelling makes another target group.
func (r *router) choosePort(d *destination, a action, ports service.Ports, stable service.Port, stableSpelling string) {
	wanted, known := ports.Find(a.port)
	d.had, _ = a.find(d.service, spells(ports, wanted, known))
	// With alb.actions, servicePort is only the default, as each may serve its own port.
	decides := a.port != "" && len(r.config.Actions) == 0
	switch {
	case spells(ports, wanted, known)(d.had.port):
		d.port = d.had.port
	case decides:
		d.port = a.port
	case d.had.port != "" || d.role == traffic.Stable:
		d.port = cmp.Or(d.had.port, a.port)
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

// spells returns a test for the name or number of a port, if that is known.
func spells(ports service.Ports, wanted service.Port, known bool) func(string) bool {
	return func(spelling string) bool {
		port, ok := ports.Find(spelling)
		return ok && known && port == wanted
	}
}

// experimentGroup is the entry of an experiment's Service. That exposes
// container ports, so a number like stable's may be another port.
func (a action) experimentGroup(
	ref traffic.Ref, ports service.Ports, stable service.Port, stableSpelling string,
) (group, error) {
	wanted, known := ports.Counterpart(stable)
	isWanted := spells(ports, wanted, known)
	d := destination{service: ref.Name}
	d.had, _ = a.find(ref.Name, isWanted)
	switch {
	case isWanted(d.had.port) || !known:
		d.port = d.had.port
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
