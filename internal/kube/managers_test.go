package kube_test

import (
	"testing"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/kube"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/record"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

func TestOnlyFieldsThatArePutBackAreRelinquished(t *testing.T) {
	parse := func(text string) resource.Object {
		o, err := resource.Parse([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		return o
	}
	object := func(action, http string) resource.Object {
		return parse(`{"metadata":{"annotations":{"` + record.Annotation + `":"{}","action":` + action + `}},
			"spec":{"http":` + http + `,"tls":[]}}`)
	}
	const ownRecord = `"f:` + record.Annotation + `":{}`
	owned := parse(`{"f:metadata":{"f:annotations":{` + ownRecord + `,"f:action":{}}},"f:spec":{"f:http":{},"f:tls":{}}}`)
	live := object(`"100/0"`, `[100]`)
	for name, c := range map[string]struct {
		original resource.Object
		want     string
	}{
		"all is put back": {live, `{"f:metadata":{"f:annotations":{` + ownRecord + `}}}`},
		"some is put back": {object(`"100"`, `[80]`),
			`{"f:metadata":{"f:annotations":{` + ownRecord + `,"f:action":{}}},"f:spec":{"f:http":{}}}`},
		"the original is unknown": {nil, resource.Text(owned)},
	} {
		if got := kube.WithoutPutBack(owned, live, c.original); !resource.Equal(got, parse(c.want)) {
			t.Errorf("%s: got %s, want %s", name, resource.Text(got), c.want)
		}
	}
}
