package cli

import (
	"encoding/json"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/version"
)

func TestVersionNamesTheBuildForPeopleAndForPrograms(t *testing.T) {
	name, commit, tested := version.Version, version.Commit, version.ArgoRollouts
	t.Cleanup(func() { version.Version, version.Commit, version.ArgoRollouts = name, commit, tested })
	version.Version, version.Commit, version.ArgoRollouts = "v1.2.3", "0123abc", []string{"v1.8.0", "v1.9.0"}

	text, _, err := lanekeeper(t, "", "version")
	for _, line := range []string{"lanekeeper v1.2.3\n", "commit 0123abc\n", "Argo Rollouts v1.8.0, v1.9.0\n"} {
		if err != nil || !strings.Contains(text, line) {
			t.Errorf("want %q, got %q and %v", line, text, err)
		}
	}

	text, _, err = lanekeeper(t, "", "version", "-o", "json")
	var got map[string]any
	if err != nil || json.Unmarshal([]byte(text), &got) != nil {
		t.Fatalf("got %q and %v", text, err)
	}
	if diff := cmp.Diff(map[string]any{
		"version": "v1.2.3", "commit": "0123abc", "testedArgoRollouts": []any{"v1.8.0", "v1.9.0"},
		"go": runtime.Version(), "platform": runtime.GOOS + "/" + runtime.GOARCH,
	}, got); diff != "" {
		t.Error(diff)
	}
}
