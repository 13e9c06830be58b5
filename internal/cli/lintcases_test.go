package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// TestLintCases lints each file of testdata/lint. Comment lines at its top list all findings, and may ask for more:
//
//	# finds: error [some-id]
//	# says: some text of a finding
//	# plans: some text of the plan
func TestLintCases(t *testing.T) {
	paths, _ := filepath.Glob("testdata/lint/*.yaml")
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			report, _ := lintJSON(t, "", "-f", path)
			var found []string
			for _, f := range report.Findings {
				found = append(found, fmt.Sprintf("%s [%s]", f.Severity, f.Check))
			}
			slices.Sort(found)
			if want := slices.Sorted(slices.Values(commentValues(text, "finds"))); !slices.Equal(slices.Compact(found), want) {
				t.Errorf("want %q, got %+v", want, report.Findings)
			}
			planned, _, _ := lanekeeper(t, "", "plan", "-f", path)
			for key, output := range map[string]string{"says": fmt.Sprint(report.Findings), "plans": planned} {
				for _, part := range commentValues(text, key) {
					if !strings.Contains(output, part) {
						t.Errorf("want %q in:\n%s", part, output)
					}
				}
			}
		})
	}
}
