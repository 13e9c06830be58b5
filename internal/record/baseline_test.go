package record_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/config"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/plan"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/record"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// baseline reads objects by kind and namespace/name, as an API server returned them, less their managedFields.
// authored.json is what a user applied. routed.json is what commit 79ed4f8 had stored at weight 20 with a header
// route: for one Rollout on all three routers, and for one with subsets in Istio's primary cluster.
//
// Never regenerate or edit these files: clusters hold records like them.
func baseline(t *testing.T, name string) resource.Object {
	t.Helper()
	return readObjects(t, "testdata/79ed4f8/"+name)
}

func openRecord(t *testing.T, key string, object resource.Object) record.Record {
	t.Helper()
	parsed, err := record.Parse(resource.Annotation(object, record.Annotation), strings.Fields(key)[1])
	if err != nil || len(parsed.Entries) != 1 {
		t.Fatalf("the record of %s opens with %d entries (%v), not one", key, len(parsed.Entries), err)
	}
	return parsed
}

func TestARecordOf79ed4f8OpensWhole(t *testing.T) {
	var all strings.Builder
	for key, value := range baseline(t, "routed.json") {
		object := resource.Map(value)
		stored := resource.Annotation(object, record.Annotation)
		if got := resource.Text(openRecord(t, key, object)); got != stored {
			t.Errorf("the record of %s opens as\n%s, not\n%s", key, got, stored)
		}
		all.WriteString(stored)
	}
	for _, key := range []string{"cluster", "services", "subsets", "routes", "steps"} {
		if !strings.Contains(all.String(), `"`+key+`":`) {
			t.Errorf("no record in the fixture has the key %s", key)
		}
	}
}

func TestARecordOf79ed4f8IsEnoughForCleanup(t *testing.T) {
	authored := baseline(t, "authored.json")
	// Cleanup leaves what the plugin created and a proxy still needs, with no weight for the canary.
	remaining := map[string]resource.Object{
		"public": {
			"alb.ingress.kubernetes.io/actions.web-stable": `{"ForwardConfig":{"TargetGroups":[` +
				`{"ServiceName":"web-stable","ServicePort":"80","Weight":100}]},"Type":"forward"}`,
		},
		"web-office-canary": {"nginx.ingress.kubernetes.io/canary": "true", "nginx.ingress.kubernetes.io/canary-weight": "0"},
	}
	kinds := config.Loader{}.Kinds()
	for key, value := range baseline(t, "routed.json") {
		t.Run(key, func(t *testing.T) {
			object := resource.Map(value)
			kind := kinds[slices.IndexFunc(kinds, func(kind *traffic.Kind) bool { return kind.Name == object["kind"] })]
			ref := traffic.RefOf(kind, object)
			owner := openRecord(t, key, object).Entries[0].Owner

			change, err := plan.Revert(ref, object, owner, plan.Everything)
			if err != nil || len(change.Warnings) > 0 {
				t.Fatal(err, change.Warnings)
			}

			annotations := resource.Map(change.Next, "metadata", "annotations")
			if diff := cmp.Diff(remaining[ref.Name], annotations, cmpopts.EquateEmpty()); diff != "" {
				t.Errorf("annotations after cleanup (-want +got):\n%s", diff)
			}
			spec := change.Next["spec"]
			if authored[key] == nil {
				if text := resource.Text(spec); strings.Contains(text, "web-canary") {
					t.Errorf("the NGINX canary still names the canary Service: %s", text)
				}
			} else if diff := cmp.Diff(resource.Get(authored[key], "spec"), spec); diff != "" {
				t.Errorf("spec after cleanup (-want +got):\n%s", diff)
			}
		})
	}
}
