package kube_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/kube"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/policy"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// policyKinds asks a server that answers only these paths.
func policyKinds(t *testing.T, answers map[string]string) (string, error) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if answers[r.URL.Path] == "" {
			http.NotFound(w, r)
		}
		_, _ = io.WriteString(w, answers[r.URL.Path])
	}))
	defer server.Close()
	client, err := kube.New(t.Context(), &rest.Config{Host: server.URL}, kube.Options{})
	if err != nil {
		t.Fatal(err)
	}
	items, err := traffic.List(t.Context(), client, policy.Kinds, "")
	var kinds []string
	for _, item := range items {
		kinds = append(kinds, resource.String(item, "kind"))
		if item["local"] == true {
			kinds = append(kinds, "(local)")
		}
	}
	return strings.Join(kinds, " "), err
}

func TestOnlyKindsWhoseSchemaMayHaveASectionNameCountAsPolicies(t *testing.T) {
	const section = `{"properties": {"sectionName": {}}}`
	var served, schemas []string
	for _, c := range [][2]string{
		{"ListPolicy", `{"properties": {"targetRefs": {"items": ` + section + `}}}`},
		{"SinglePolicy", `{"properties": {"targetRef": ` + section + `}}`},
		{"SelectorPolicy", `{"properties": {"targetSelectors": {"items": ` + section + `}}}`},
		{"RemotePolicy", `{"properties": {"targetRef": {"properties": {"sectionName": {}, "namespace": {}}}}}`},
		{"OpenPolicy", `{"x-kubernetes-preserve-unknown-fields": true}`},
		{"UnpublishedPolicy", ""},
		{"WholeRoutePolicy", `{"properties": {"targetRef": {"properties": {"name": {}}}}}`},
		{"BackendTLSPolicy", `{"properties": {"targetRef": ` + section + `}}`},
		{"Widget", `{"x-kubernetes-preserve-unknown-fields": true}`},
	} {
		served = append(served, fmt.Sprintf(`{"resource": %q, "scope": "Namespaced", "responseKind": {"kind": %[1]q}}`, c[0]))
		if c[1] != "" {
			schemas = append(schemas,
				fmt.Sprintf(`%q: {"x-kubernetes-group-version-kind": [{"kind": %[1]q}], "properties": {"spec": %s}}`, c[0], c[1]))
		}
	}
	got, err := policyKinds(t, map[string]string{
		"/apis": `{"kind": "APIGroupDiscoveryList", "items": [{"metadata": {"name": "example.com"},
			"versions": [{"version": "v1", "resources": [` + strings.Join(served, ",") + `]}]}]}`,
		"/openapi/v3/apis/example.com/v1": `{"components": {"schemas": {` + strings.Join(schemas, ",") + `}}}`,
	})
	if want := "ListPolicy (local) SinglePolicy (local) SelectorPolicy RemotePolicy OpenPolicy UnpublishedPolicy"; got != want || err != nil {
		t.Errorf("got %q and %v, want %q", got, err, want)
	}
}

func TestAServerThatDoesNotListItsKindsIsNotTakenToHaveNoPolicies(t *testing.T) {
	for _, answer := range []string{"", `{"kind": "APIGroupList", "groups": []}`} {
		if _, err := policyKinds(t, map[string]string{"/apis": answer}); err == nil || !strings.Contains(err.Error(), "1.27") {
			t.Errorf("for %q, the error is %v", answer, err)
		}
	}
}
