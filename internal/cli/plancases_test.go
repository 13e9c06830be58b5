package cli

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"
)

// commentValues returns the value of each line "# key: value". The key is a regex.
func commentValues(text []byte, key string) (values []string) {
	for _, found := range regexp.MustCompile(`(?m)^# `+key+`(?:: (.*))?$`).FindAllSubmatch(text, -1) {
		values = append(values, string(found[1]))
	}
	return values
}

// TestPlanCases plans each file of testdata/plan. Comment lines at its top say how, and what must come of it:
//
//	# flags: --step 1
//	# refused
//	# says: some text of the output
//	# never says: another
func TestPlanCases(t *testing.T) {
	paths, _ := filepath.Glob("testdata/plan/*.yaml")
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			given := func(key string) []string { return commentValues(text, key) }
			flags := strings.Fields(strings.Join(given("flags"), " "))
			out, errs, err := lanekeeper(t, "", append([]string{"plan", "-f", path}, flags...)...)
			if refused := len(given("refused")) > 0; refused != (err != nil) || len(given("(?:never )?says")) == 0 {
				t.Errorf("the plan ended with %v, or the case expects no text", err)
			}
			for key, want := range map[string]bool{"says": true, "never says": false} {
				for _, part := range given(key) {
					if strings.Contains(out+errs, part) != want {
						t.Errorf("want that it %s %q", key, part)
					}
				}
			}
			inYAML, _, yamlErr := lanekeeper(t, "", slices.Concat([]string{"plan", "-f", path}, flags, []string{"-o", "yaml"})...)
			isControl := func(r rune) bool { return unicode.IsControl(r) && r != '\n' }
			if strings.ContainsFunc(out+errs+inYAML, isControl) || (yamlErr == nil) != (err == nil) {
				t.Errorf("the output has a control character, or -o yaml ends with %v", yamlErr)
			}
			if t.Failed() {
				t.Log(out + errs)
			}
		})
	}
}
