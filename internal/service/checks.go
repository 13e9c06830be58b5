package service

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// ExperimentPortCheck returns the check that every router with weighted experiments has, with an id that begins with
// prefix. An experiment without the port gets its requests on another one, where they can bypass a proxy in the pod.
func ExperimentPortCheck(prefix string) traffic.Check {
	return traffic.Check{
		ID: prefix + "-experiment-port", Severity: traffic.Warning, Find: findUndeclaredPort,
		Summary: "An experiment's Service lacks the container port that the stable Service targets.",
	}
}

func findUndeclaredPort(ctx context.Context, s traffic.Subject) error {
	name := cmp.Or(s.Intent.Services.Stable, s.Intent.PingPong.Stable)
	if len(s.Intent.Experiments) == 0 || name == "" || s.Kind.SelectsPods {
		return nil
	}
	stable, err := Stored(ctx, s, s.Intent.Ref(Kind, name))
	if err != nil {
		return err
	}
	var errs []error
	for _, experiment := range s.Intent.Experiments {
		ref := s.Intent.Ref(Kind, experiment.Service)
		stored, err := Stored(ctx, s, ref)
		reaches := slices.ContainsFunc(PortsOf(stable), func(port Port) bool {
			_, found := PortsOf(stored).Find(port.Target)
			return found
		})
		if err == nil && !reaches {
			err = ref.Errorf("none of its ports (%s) is a targetPort of Service %s", PortsOf(stored), name).
				WithHint("list that port under the container's ports, from which an experiment's Service takes its own")
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}
