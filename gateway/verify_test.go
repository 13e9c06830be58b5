package gateway

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

func TestWhatEachStatusMeans(t *testing.T) {
	conditions := func(generation int, pairs ...string) string {
		var items []string
		for _, pair := range pairs {
			name, status, _ := strings.Cut(pair, "=")
			items = append(items, fmt.Sprintf(`{"type":%q,"status":%q,"reason":"Because","observedGeneration":%d}`, name, status, generation))
		}
		return strings.Join(items, ",")
	}
	of := func(parent, conditions string) string {
		return fmt.Sprintf(`{"parentRef":{"name":%q,"namespace":"shop","kind":"Gateway"},"conditions":[%s]}`, parent, conditions)
	}
	by := func(controller, status string) string { return `{"controllerName":"` + controller + `",` + status[1:] }
	const kong, gke = "konghq.com/kic-gateway-controller", "networking.gke.io/gateway"
	good := conditions(5, "Accepted=True", "ResolvedRefs=True")
	for name, c := range map[string]struct {
		second, reason string
		want           traffic.VerificationState
	}{
		"accepted":          {of("b", good), "", traffic.Verified},
		"a former parent":   {of("b", good) + "," + of("c", conditions(5, "Accepted=False")), "", traffic.Verified},
		"a former refusal":  {of("b", conditions(2, "Accepted=False")) + "," + of("b", good), "", traffic.Verified},
		"a silent parent":   {of("c", good), "Gateway shop/b has written no status", traffic.Pending},
		"stale":             {of("b", conditions(4, "Accepted=True", "ResolvedRefs=True")), "for generation 4", traffic.Pending},
		"no generation":     {of("b", conditions(0, "Accepted=True", "ResolvedRefs=True")), "no observedGeneration", traffic.Pending},
		"half a status":     {of("b", conditions(5, "Accepted=True")), "has not reported ResolvedRefs", traffic.Pending},
		"not programmed":    {of("b", good+","+conditions(5, "Programmed=Unknown")), "Programmed=Unknown", traffic.Pending},
		"not translated":    {by(kong, of("b", good+","+conditions(5, "Programmed=False"))), "Programmed=False", traffic.Rejected},
		"Kong's whole":      {by(kong, of("b", conditions(5, "Accepted=True", "Programmed=True"))), "", traffic.Verified},
		"another's half":    {of("b", conditions(5, "Accepted=True", "Programmed=True")), "not reported ResolvedRefs", traffic.Pending},
		"not reconciled":    {by(gke, of("b", good+","+conditions(4, "Reconciled=True"))), "Reconciled=True for", traffic.Pending},
		"refused":           {of("b", conditions(5, "Accepted=False")), "Accepted=False, Because", traffic.Rejected},
		"refused some time": {of("b", conditions(0, "ResolvedRefs=False")), "ResolvedRefs=False", traffic.Rejected},
		"partly invalid":    {of("b", good+","+conditions(5, "PartiallyInvalid=True")), "PartiallyInvalid", traffic.Rejected},
	} {
		route, err := resource.Parse(fmt.Appendf(nil, `{"metadata":{"namespace":"shop","name":"web","generation":5},
			"spec":{"parentRefs":[{"name":"a"},{"name":"b"}]},"status":{"parents":[%s,%s]}}`, of("a", good), c.second))
		if err != nil {
			t.Fatal(err)
		}
		got := new(router).verifyRoute(traffic.RefOf(httpRouteKind, route), route)
		if got.State != c.want || !strings.Contains(fmt.Sprint(got.Reason), c.reason) {
			t.Errorf("%s: %s, %v; want %s, %s", name, got.State, got.Reason, c.want, c.reason)
		}
	}
}
