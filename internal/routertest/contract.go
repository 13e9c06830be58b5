// Package routertest is the contract that every router must keep, as a test suite that runs on YAML files, and the
// in-memory cluster that it plans against. Its scenarios run on every router, so a fix cannot reach just one.
package routertest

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

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

var update = flag.Bool("update", false, "rewrite each out.yaml")

// Run checks the contract on each testdata/*/in.yaml of the calling package. A case
// is Rollouts, each at the step in its status, and their objects. The out.yaml
// beside it holds the errors and warnings, then the objects that were planned.
func Run(t *testing.T) {
	inputs, _ := filepath.Glob("testdata/*/in.yaml")
	if len(inputs) == 0 {
		t.Fatal("testdata has no cases")
	}
	for _, input := range inputs {
		dir := filepath.Dir(input)
		t.Run(filepath.Base(dir), func(t *testing.T) {
			w := Load(t, input)
			t.Run("golden output", func(t *testing.T) { checkGolden(t, w.Fork(), filepath.Join(dir, "out.yaml")) })
			t.Run("idempotent", func(t *testing.T) { checkIdempotent(t, w.Fork()) })
			t.Run("cleanup restores", func(t *testing.T) { checkCleanup(t, w.Fork(), input) })
			t.Run("foreign fields survive", func(t *testing.T) { checkForeignFields(t, w.Fork()) })
			t.Run("an abort leaves no canary traffic", func(t *testing.T) { checkAbort(t, w.Fork()) })
		})
	}
}

func checkGolden(t *testing.T, w *World, path string) {
	var messages strings.Builder
	planned := map[string]bool{}
	for _, ro := range w.Rollouts {
		changes, warnings, errs := w.Reconcile(t, ro)
		for _, err := range errs {
			fmt.Fprintf(&messages, "# error: %v\n", err)
		}
		for _, warning := range warnings {
			fmt.Fprintf(&messages, "# warning: %v\n", warning)
		}
		for _, change := range changes {
			planned[change.String()] = true
		}
	}
	var documents []string
	for _, key := range slices.Sorted(maps.Keys(planned)) {
		text, err := yaml.Marshal(w.Objects[key])
		must(t, err)
		documents = append(documents, string(text))
	}
	got := messages.String() + strings.Join(documents, "---\n")
	if *update {
		must(t, os.WriteFile(path, []byte(got), 0o644))
	}
	want, _ := os.ReadFile(path)
	if difference := cmp.Diff(string(want), got); difference != "" {
		t.Errorf("%s differs (-want +got); if that is right, run with -update:\n%s", path, difference)
	}
}

func (w *World) reconcileAll(t *testing.T) {
	t.Helper()
	for _, ro := range w.Rollouts {
		w.Reconcile(t, ro)
	}
}

func (w *World) cleanupAll(t *testing.T) {
	t.Helper()
	for _, ro := range w.Rollouts {
		w.Cleanup(t, ro)
	}
}

// reset reconciles and cleans up, which leaves the objects as a user has them between updates. That removes whatever a
// case's objects still hold from earlier updates.
func (w *World) reset(t *testing.T) {
	t.Helper()
	w.reconcileAll(t)
	w.cleanupAll(t)
}

func checkIdempotent(t *testing.T, w *World) {
	w.reconcileAll(t)
	w.CheckSettled(t)
}

// checkCleanup checks that an update and a cleanup restore each object that the case has in its between-updates
// state, and that a second round changes nothing more. A case whose objects come back in another form says so in a
// "# cleanup differs:" comment.
func checkCleanup(t *testing.T, w *World, path string) {
	text, err := os.ReadFile(path)
	must(t, err)
	differs := strings.Contains(string(text), "# cleanup differs:")
	atRest := w.Fork()
	for _, ro := range w.Rollouts {
		atRest.Reconcile(t, Aborted(ro))
	}
	atRest.cleanupAll(t)
	authored := w.Fork()
	w.reset(t)
	for key, object := range authored.Objects {
		if differs || !resource.Equal(atRest.Objects[key], object) {
			continue
		}
		if difference := cmp.Diff(object, w.Objects[key]); difference != "" {
			t.Errorf("cleanup did not restore %s (-want +got):\n%s", key, difference)
		}
	}
	restored := w.Fork()
	w.reset(t)
	if difference := cmp.Diff(restored.Objects, w.Objects); difference != "" {
		t.Errorf("a second update and cleanup left other objects (-want +got):\n%s", difference)
	}
}

func checkForeignFields(t *testing.T, w *World) {
	authored := slices.Collect(maps.Keys(w.Objects))
	w.reset(t)
	for _, ro := range w.Rollouts {
		for _, target := range w.Planner(t, ro).Targets() {
			if target.Creates { // Its spec is the router's own.
				authored = slices.DeleteFunc(authored, func(key string) bool { return key == target.String() })
			}
		}
	}
	marks := map[string]int{}
	for _, key := range authored {
		count := 0
		marked := maps.Clone(w.Objects[key])
		marked["spec"] = mark(marked["spec"], true, &count)
		w.Objects[key], marks[key] = marked, count
	}
	for key := range w.Objects {
		w.Annotate(key, "routertest.example.com/foreign", "foreign-0.")
	}
	check := func(after string) {
		for key, object := range w.Objects {
			text := resource.Text(WithoutRecord(object))
			for i := range marks[key] + 1 {
				if !strings.Contains(text, fmt.Sprintf("foreign-%d.", i)) {
					t.Fatalf("after %s, foreign field %d of %s is gone: %s", after, i, key, text)
				}
			}
		}
	}
	w.reconcileAll(t)
	check("the step")
	for _, ro := range w.Rollouts {
		w.Reconcile(t, Aborted(ro))
	}
	check("the abort")
	w.cleanupAll(t)
	check("the cleanup")
}

// mark adds a numbered field that no router knows to each list item below value, and to value itself if isItem.
func mark(value any, isItem bool, count *int) any {
	switch value := value.(type) {
	case resource.Object:
		marked := resource.Object{}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			marked[key] = mark(value[key], false, count)
		}
		if isItem {
			*count++
			marked["futureField"] = fmt.Sprintf("foreign-%d.", *count)
		}
		return marked
	case []any:
		marked := make([]any, len(value))
		for i, item := range value {
			marked[i] = mark(item, true, count)
		}
		return marked
	}
	return value
}
