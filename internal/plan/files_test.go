package plan

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"
)

var update = flag.Bool("update", false, "rewrite each out.yaml")

// TestFiles runs one pass of each Rollout in testdata/*/in.yaml, at the step
// in its status. out.yaml holds the faults, then the objects that were planned.
func TestFiles(t *testing.T) {
	inputs, _ := filepath.Glob("testdata/*/in.yaml")
	if len(inputs) == 0 {
		t.Fatal("no cases")
	}
	for _, input := range inputs {
		t.Run(filepath.Base(filepath.Dir(input)), func(t *testing.T) {
			w := load(t, input)
			var faults strings.Builder
			planned := map[string]bool{}
			for _, ro := range w.rollouts {
				steps, warnings, errs := w.pass(t, ro)
				for _, err := range errs {
					fmt.Fprintf(&faults, "# error: %v\n", err)
				}
				for _, warning := range warnings {
					fmt.Fprintf(&faults, "# warning: %v\n", warning)
				}
				for _, step := range steps {
					planned[step.String()] = true
				}
			}
			var documents []string
			for _, key := range slices.Sorted(maps.Keys(planned)) {
				text, err := yaml.Marshal(w.objects[key])
				if err != nil {
					t.Fatal(err)
				}
				documents = append(documents, string(text))
			}
			w.settle(t)

			got, output := faults.String()+strings.Join(documents, "---\n"), filepath.Join(filepath.Dir(input), "out.yaml")
			if *update {
				if err := os.WriteFile(output, []byte(got), 0o644); err != nil {
					t.Fatal(err)
				}
			}
			want, _ := os.ReadFile(output)
			if difference := cmp.Diff(string(want), got); difference != "" {
				t.Errorf("%s differs (-want +got); if that is right, run with -update:\n%s", output, difference)
			}
		})
	}
}
