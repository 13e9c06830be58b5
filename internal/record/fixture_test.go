package record_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/config"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/plan"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/record"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// fixture reads objects by kind and path. In testdata/record-v1, authored.json is
// what a user wrote, and routed.json what two Rollouts had made of it during an update.
//
// Never regenerate or edit these files: clusters hold records like them. If a
// test here fails, the code has to change. A new version gets a new folder.
func fixture(t *testing.T, name string) resource.Object {
	t.Helper()
	return readObjects(t, "testdata/record-v1/"+name)
}

func readObjects(t *testing.T, path string) resource.Object {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	objects, err := resource.Parse(data)
	if err != nil || len(objects) == 0 {
		t.Fatalf("%s holds no object (%v)", path, err)
	}
	return objects
}

func TestAVersion1RecordOpensWhole(t *testing.T) {
	var all strings.Builder
	for key, object := range fixture(t, "routed.json") {
		text := resource.Annotation(resource.Map(object), record.Annotation)
		if text == "" {
			continue
		}
		parsed, err := record.Parse(text, strings.Fields(key)[1])
		if got := resource.Text(parsed); err != nil || got != text {
			t.Errorf("the record of %s opens as\n%s (%v), not\n%s", key, got, err, text)
		}
		all.WriteString(text)
	}
	for key := range strings.FieldsSeq("version object rollouts namespace name uid written fields routes steps sums ours others") {
		if !strings.Contains(all.String(), `"`+key+`":`) {
			t.Errorf("no record in the fixture has the key %s", key)
		}
	}
}

func TestAVersion1RecordIsEnoughToCleanUpItsObject(t *testing.T) {
	authored, kinds := fixture(t, "authored.json"), config.Loader{}.Kinds()
	for _, order := range [][]string{{"web", "cart"}, {"cart", "web"}} {
		for key, value := range fixture(t, "routed.json") {
			object := resource.Map(value)
			kind := kinds[slices.IndexFunc(kinds, func(kind *traffic.Kind) bool { return kind.Name == object["kind"] })]
			ref := traffic.Ref{Kind: kind, Namespace: "shop", Name: resource.String(object, "metadata", "name")}
			for _, name := range order {
				change, err := plan.Revert(ref, object, record.Owner{Namespace: "shop", Name: name}, plan.Everything)
				if err != nil || len(change.Warnings) > 0 {
					t.Fatal(err, change.Warnings)
				}
				object = change.Next
			}
			want, got := authored[key], any(object)
			if want == nil { // An NGINX canary stays, with no weight and no rule for our Services.
				want = []any{
					resource.Object{"nginx.ingress.kubernetes.io/canary": "true", "nginx.ingress.kubernetes.io/canary-weight": "0"}, false,
				}
				got = []any{resource.Get(object, "metadata", "annotations"), strings.Contains(resource.Text(object["spec"]), "-canary")}
			}
			if difference := cmp.Diff(want, got); difference != "" {
				t.Errorf("%s after the cleanup of %v (-want +got):\n%s", key, order, difference)
			}
		}
	}
}

// idle.json has Traefik's kinds at full weight, where only the record has stable.
func TestAnIdleBackendReturnsFromAStoredRecord(t *testing.T) {
	kinds := config.Loader{}.Kinds()
	for key, value := range fixture(t, "idle.json") {
		object := resource.Map(value)
		text := resource.Annotation(object, record.Annotation)
		if parsed, err := record.Parse(text, "shop/web"); err != nil || resource.Text(parsed) != text {
			t.Errorf("the record of %s opens as\n%s (%v), not\n%s", key, resource.Text(parsed), err, text)
		}
		kind := kinds[slices.IndexFunc(kinds, func(kind *traffic.Kind) bool { return kind.Name == object["kind"] })]
		change, err := plan.Revert(traffic.RefOf(kind, object), object, record.Owner{Namespace: "shop", Name: "web"}, plan.Everything)
		want := strings.Replace(resource.Text(object["spec"]), "web-canary", "web-stable", 1)
		if got := resource.Text(change.Next["spec"]); err != nil || got != want {
			t.Errorf("%s after the cleanup is %s (%v), want %s", key, got, err, want)
		}
	}
}
