package weighted

import (
	"context"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/service"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// FindMissingPort returns a finding if a stable or canary backend names a port that its Service lacks. It only warns
// of a backend that names no port, while stable's is known and its Service has several.
func (t *Table) FindMissingPort(ctx context.Context, rules []Rule, read traffic.Reader) error {
	var errs []error
	for _, rule := range rules {
		stablePort, err := t.PortOf(ctx, rule.Find(traffic.Stable), read)
		errs = append(errs, err)
		for _, role := range []traffic.Role{traffic.Canary, traffic.Stable} {
			b := rule.Find(role)
			if b.Service.Namespace != t.Intent.Namespace {
				continue
			}
			stored, err := service.Stored(ctx, read, t.Intent.Ref(service.Kind, b.Service.Name))
			ports := service.PortsOf(stored)                                      // An ExternalName Service needs none.
			named := b.Port != "0" && len(validation.IsDNS1123Label(b.Port)) == 0 // A number is such a label too.
			if _, found := ports.Find(b.Port); !found && named && len(ports) > 0 {
				return t.Errorf("%s names port %s of %s, which has %s", rule, b.Port, t.NameOf(role), ports).
					WithHint("give the Service's own port, not the container's")
			} else if !found && len(ports) > 1 && stablePort.Number > 0 {
				err = traffic.WarnUnless(false, t.
					Errorf("%s names no port of %s, which has %s, so the proxy may ask for one that it lacks", rule,
						t.NameOf(role), ports).
					WithHint("give that %s port %s, as stable has", t.BackendWord, stablePort))
			}
			errs = append(errs, err)
		}
	}
	return traffic.Join(errs...)
}
