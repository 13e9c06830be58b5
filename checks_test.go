package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/checks"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/config"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/lists"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

func checkTables() string {
	const head = "\n## %s\n\n| Id | Severity | What it finds |\n|---|---|---|\n"
	const row = "| `%s` | %s | %s |\n"
	var text strings.Builder
	fmt.Fprintf(&text, head, "The Rollout")
	for _, check := range checks.Refusals() {
		fmt.Fprintf(&text, row, check.ID, check.Severity, check.Summary)
	}
	for _, check := range checks.OfRollout() {
		fmt.Fprintf(&text, row, check.ID, traffic.Warning, check.Summary)
	}
	var all []traffic.Check
	ids := map[string][]string{} // Checks that say the same share a row.
	for _, definition := range config.Routers(nil) {
		for _, check := range definition.Checks {
			all, ids[check.Summary] = append(all, check), append(ids[check.Summary], check.ID)
		}
	}
	rows := func(title string, listed []traffic.Check) {
		fmt.Fprintf(&text, head, title)
		for _, check := range listed {
			if same := ids[check.Summary]; same[0] == check.ID {
				fmt.Fprintf(&text, row, strings.Join(same, "`, `"), check.Severity, check.Summary)
			}
		}
	}
	isShared := func(check traffic.Check) bool {
		router, _, _ := strings.Cut(check.ID, "-")
		return slices.ContainsFunc(ids[check.Summary], func(id string) bool { return !strings.HasPrefix(id, router) })
	}
	rows("Several routers", lists.Filter(all, isShared))
	for _, definition := range config.Routers(nil) {
		rows("`"+definition.Name+"`", slices.DeleteFunc(slices.Clone(definition.Checks), isShared))
	}
	fmt.Fprintf(&text, head, "Only in `lint`")
	for _, check := range checks.OfLint() {
		fmt.Fprintf(&text, row, check.ID, check.Severity, check.Summary)
	}
	return text.String()
}

func TestTheManualListsEveryCheck(t *testing.T) {
	expectGenerated(t, "docs/checks.md", "checks", checkTables())
}

func TestEveryCheckHasItsOwnIDAndACaseThatItFinds(t *testing.T) {
	var cases strings.Builder
	for _, pattern := range []string{
		"*/testdata/*/out.yaml", "*/checks_test.go", "*/proxies_test.go", "internal/checks/*_test.go",
		"internal/cli/testdata/lint/*.yaml", "internal/cli/testdata/plan/*.yaml", "internal/cli/lint*_test.go",
	} {
		paths, _ := filepath.Glob(pattern)
		for _, path := range paths {
			cases.WriteString(read(t, path))
		}
	}
	ids := config.Loader{}.CheckIDs()
	for i, id := range ids {
		if slices.Index(ids, id) != i || !strings.Contains(cases.String(), "["+id+"]") {
			t.Errorf("check %s is listed twice, or no case expects it", id)
		}
	}
}
