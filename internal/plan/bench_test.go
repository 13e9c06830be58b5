package plan_test

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/plan"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/istio"
)

type oneObject resource.Object

func (o oneObject) Get(context.Context, traffic.Ref) (resource.Object, error) { return o, nil }

// BenchmarkVirtualService plans and merges a change in the middle of an update,
// with every route weighted and so in the record.
func BenchmarkVirtualService(b *testing.B) {
	var config istio.Config
	if err := json.Unmarshal([]byte(`{"virtualService":{"name":"web"}}`), &config); err != nil {
		b.Fatal(err)
	}
	router, _ := istio.Definition().New(reflect.ValueOf(config))
	for _, size := range []int{200, 2000} {
		b.Run(fmt.Sprint(size, "-routes"), func(b *testing.B) {
			routes := make([]any, size)
			for i := range routes {
				routes[i], _ = resource.Parse(fmt.Appendf(nil, `{"name":"r%d","match":[{"uri":{"prefix":"/%[1]d/"}}],"retries":{"attempts":3},
					"route":[{"destination":{"host":"stable","port":{"number":80}},"weight":100},{"destination":{"host":"canary"},"weight":0}]}`, i))
			}
			live := resource.Object{"metadata": resource.Object{}, "spec": resource.Object{"hosts": []any{"web"}, "http": routes}}
			at := func(weight int64) resource.Object {
				planner := plan.Planner{Routers: []traffic.Router{router}, Intent: &traffic.Intent{
					NamespacedName: types.NamespacedName{Namespace: "shop", Name: "web"}, Services: traffic.Pair{Stable: "stable", Canary: "canary"},
					Weight: weight, Max: 100,
				}}
				change, err := planner.Plan(b.Context(), planner.Targets()[0], oneObject(live), time.Now())
				if err != nil || len(change.Splits) != size || !change.Changed {
					b.Fatalf("planned %d routes: %v", len(change.Splits), err)
				}
				return change.Next
			}
			live = at(20)
			for b.Loop() {
				at(60)
			}
		})
	}
}
