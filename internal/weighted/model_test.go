package weighted

import (
	"testing"

	"k8s.io/apimachinery/pkg/types"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// Whole updates and aborts are in the scenarios of package routertest.

func TestABackendsRoleFollowsItsServiceAndNamespace(t *testing.T) {
	in := &traffic.Intent{
		NamespacedName: types.NamespacedName{Namespace: "shop", Name: "web"}, FormerExperiments: []string{"past"},
		Experiments: []traffic.ExperimentDestination{{Service: "arm", Weight: 10}},
	}
	table := &Table{Intent: in, Services: traffic.Pair{Stable: "stable", Canary: "canary"}}
	for name, want := range map[string]traffic.Role{
		"stable": traffic.Stable, "canary": traffic.Canary, "arm": traffic.Experimental, "past": traffic.Retired,
		"legacy": traffic.Unmanaged, "": traffic.Unmanaged,
	} {
		b := Backend{Service: types.NamespacedName{Namespace: "shop", Name: name}}
		if role, _ := table.RoleOf(b); role != want {
			t.Errorf("Service %q has role %d, want %d", name, role, want)
		}
		subset, elsewhere := b, b
		subset.IsSubset, elsewhere.Service.Namespace = true, "other"
		for _, other := range []Backend{subset, elsewhere} {
			if role, _ := table.RoleOf(other); role != traffic.Unmanaged {
				t.Errorf("%+v has role %d", other, role)
			}
		}
	}
}

func TestAWeightIsReadAsTheProxyReadsIt(t *testing.T) {
	for name, c := range map[string]struct {
		format   Format
		written  any
		backends int
		want     int64
	}{
		"quoted":              {Format{}, "20", 2, 20},
		"a fraction":          {Format{}, 0.5, 2, 1},
		"negative":            {Format{}, int64(-3), 2, 0},
		"omitted":             {Format{DefaultWeight: 1}, nil, 2, 1},
		"omitted and alone":   {Format{LoneWeight: 100}, nil, 1, 100},
		"zero beside another": {Format{LoneWeight: 100}, int64(0), 2, 0},
	} {
		table, rule := &Table{Format: &c.format, Intent: &traffic.Intent{}}, Rule{Backends: make([]Backend, c.backends)}
		rule.Backends[0].Weight = c.written
		table.Add(rule)
		if got := table.Rules[0].Backends[0].Live; got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}
