package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"unicode/utf16"
)

const (
	migrateHead    = "kind: Rollout\nmetadata: {name: web}\nspec:\n  selector: {}\n  strategy:\n    canary:\n      trafficRouting:\n"
	migrateBuiltIn = migrateHead + "        nginx: {stableIngress: web} # café\n"
	migrateOurs    = migrateHead + "        plugins:\n          lanekeeper/router:\n            nginx: {stableIngress: web} # café\n"
)

func runMigrate(stdin string, args ...string) (stdout, stderr string, err error) {
	var out, errOut strings.Builder
	root := New()
	root.SetArgs(append([]string{"migrate"}, args...))
	root.SetIn(strings.NewReader(stdin))
	root.SetOut(&out)
	root.SetErr(&errOut)
	err = root.Execute()
	return out.String(), errOut.String(), err
}

func migrateDir(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func wantMigrateFiles(t *testing.T, dir string, want map[string]string) {
	t.Helper()
	if all, _ := os.ReadDir(dir); len(all) != len(want) {
		t.Errorf("the directory holds %v, want %d files", all, len(want))
	}
	for name, content := range want {
		if got, err := os.ReadFile(filepath.Join(dir, name)); string(got) != content {
			t.Errorf("%s is %q (%v), want %q", name, got, err, content)
		}
	}
}

func TestMigratePrintsTheManifestAndWarnsApart(t *testing.T) {
	out, warnings, err := runMigrate(migrateBuiltIn, "-f", "-")
	if err != nil || out != migrateOurs || !strings.Contains(warnings, "Warning: register lanekeeper/router") {
		t.Fatalf("got %v\n%s\n%s", err, out, warnings)
	}
	out, warnings, err = runMigrate(migrateOurs, "-f", "-")
	if err != nil || out != migrateOurs || !strings.HasPrefix(warnings, "Nothing to move") {
		t.Errorf("a second run gave %v\n%s\n%s", err, out, warnings)
	}
	out, _, err = runMigrate(migrateOurs, "-f", "-", "--reverse")
	if err != nil || out != migrateBuiltIn {
		t.Errorf("--reverse gave %v\n%s", err, out)
	}
	out, _, _ = runMigrate(migrateBuiltIn, "-f", "-", "--plugin-name", "acme/lanes")
	if out != strings.Replace(migrateOurs, "lanekeeper/router", "acme/lanes", 1) {
		t.Errorf("--plugin-name gave\n%s", out)
	}
}

func TestMigratePrintsSeveralFilesAsOneStream(t *testing.T) {
	files := map[string]string{"a.yaml": strings.TrimSuffix(migrateBuiltIn, "\n"), "b.yaml": "\ufeff" + migrateBuiltIn, "c.yaml": "a: [\n"}
	dir := migrateDir(t, files)
	out, warnings, err := runMigrate("", "-f", dir, "-f", filepath.Join(dir, "a.yaml"))
	want := "---\n# Source: " + filepath.Join(dir, "a.yaml") + "\n" + migrateOurs +
		"---\n# Source: " + filepath.Join(dir, "b.yaml") + "\n" + migrateOurs
	if err != nil || out != want || strings.Count(warnings, "register") != 1 || !strings.Contains(warnings, "c.yaml is skipped") {
		t.Errorf("got %v\n%s\n%s", err, out, warnings)
	}
	wantMigrateFiles(t, dir, files)
}

func TestMigrateWritesInPlaceKeepingEncodingModeAndLinks(t *testing.T) {
	wide := func(text string) string {
		var out []byte
		for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
			out = append(out, byte(unit), byte(unit>>8))
		}
		return string(out)
	}
	elsewhere := migrateDir(t, map[string]string{"real.yaml": migrateBuiltIn})
	dir := migrateDir(t, map[string]string{"wide.yaml": wide(migrateBuiltIn), "bom.yaml": "\ufeff" + migrateBuiltIn, "done.yaml": migrateOurs})
	if err := os.Symlink(filepath.Join(elsewhere, "real.yaml"), filepath.Join(dir, "link.yaml")); err != nil {
		t.Fatal(err)
	}
	if err := os.Chmod(filepath.Join(dir, "bom.yaml"), 0o664); err != nil {
		t.Fatal(err)
	}
	done, _ := os.Stat(filepath.Join(dir, "done.yaml"))

	if out, _, err := runMigrate("", "-w", "-f", dir); err != nil || strings.Count(out, "\n") != 3 {
		t.Fatalf("got %v\n%s", err, out)
	}
	wantMigrateFiles(t, dir, map[string]string{
		"wide.yaml": wide(migrateOurs), "bom.yaml": "\ufeff" + migrateOurs, "done.yaml": migrateOurs, "link.yaml": migrateOurs,
	})
	wantMigrateFiles(t, elsewhere, map[string]string{"real.yaml": migrateOurs})
	if info, _ := os.Stat(filepath.Join(dir, "bom.yaml")); info.Mode() != 0o664 {
		t.Errorf("the mode is %v", info.Mode())
	}
	if info, _ := os.Stat(filepath.Join(dir, "done.yaml")); !os.SameFile(info, done) {
		t.Error("a file with nothing to move was replaced")
	}
}

func TestMigrateConvertsWhatItCanAndListsTheRest(t *testing.T) {
	const routing = "/spec/strategy/canary/trafficRouting/"
	files := map[string]string{
		"a-chart.yaml":           migrateHead + "        {{- toYaml .Values.routing | nindent 8 }}\n",
		"b-chart.yaml":           migrateHead + "        nginx:\n          stableIngress: {{ .Release.Name }}\n",
		"done-chart.yaml":        migrateOurs + "{{- end }}\n",
		"other-chart.yaml":       "{{- if .Values.on }}\nkind: ConfigMap\n",
		"both.yaml":              migrateOurs + "        nginx: {stableIngress: other}\n",
		"patch.yaml":             "- {op: remove, path: " + routing + "nginx/annotationPrefix}\n",
		"rollout-transform.yaml": "nameReference:\n- fieldSpecs:\n  - path: spec/strategy/canary/trafficRouting/alb/ingress\n",
		"values.yaml":            "replicas: 3\ntrafficRouting:\n  istio: {}\n",
		"web.yaml":               migrateBuiltIn,
	}
	dir := migrateDir(t, files)
	t.Chdir(dir)
	const preview = " (helm template | lanekeeper migrate -f - shows the result)"
	want := strings.Join([]string{
		"a-chart.yaml:7: it is a template; in the values or the named template that fill trafficRouting, " +
			"indent the alb, istio, nginx and traefik blocks under plugins.lanekeeper/router, " +
			"and move the keys of plugins.argoproj-labs/gatewayAPI under plugins.lanekeeper/router.gatewayAPI" + preview,
		"b-chart.yaml:7: it is a template; in the template, indent the nginx block under plugins.lanekeeper/router" + preview,
		"both.yaml: Rollout web: both trafficRouting and lanekeeper/router have a block for nginx; combine the two by hand",
		"values.yaml:2: it has a router under trafficRouting; indent the istio block under plugins.lanekeeper/router",
	}, "\n  ") + "\nError: converted 2 files, and could not convert 3 files; see the list above\n"

	const summary = "patch.yaml: patches edited\nweb.yaml: Rollouts moved: 1\n"
	out, errs, err := runMigrate("", "-w", "-f", ".")
	if _, list, _ := strings.Cut(errs, "Edit by hand:\n  "); err == nil || out != summary || list != want {
		t.Errorf("got %v\n%s%s\nwant the list\n%s", err, out, errs, want)
	}
	files["web.yaml"] = migrateOurs
	files["patch.yaml"] = strings.Replace(files["patch.yaml"], "nginx", "plugins/lanekeeper~1router/nginx", 1)
	wantMigrateFiles(t, dir, files)

	if out, _, err := runMigrate("", "-f", "b-chart.yaml"); err == nil || out != "" {
		t.Errorf("a template alone gave %v\n%s", err, out)
	}
}

// e2e/deploy has the tests with the real kustomize.
func TestMigrateLeavesAKustomizationThatItCannotBuild(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	for resources, want := range map[string]string{
		"web.yaml": "install kustomize or kubectl", "web.yaml, https://example.invalid/shop//base": "base is remote",
	} {
		files := map[string]string{
			"kustomization.yaml": fmt.Sprintf("resources: [%s]\n", resources), "web.yaml": migrateBuiltIn, "plain.yaml": migrateBuiltIn,
		}
		t.Chdir(migrateDir(t, files))
		if _, errs, err := runMigrate("", "-w", "-f", "."); err == nil || !strings.Contains(errs, want) {
			t.Errorf("got %v\n%s", err, errs)
		}
		files["plain.yaml"] = migrateOurs
		wantMigrateFiles(t, ".", files)
	}
}

func TestMigrateExplainsWrongArguments(t *testing.T) {
	for args, want := range map[string]string{
		"":                        "add -f FILE",
		"web.yaml":                "-f web.yaml",
		"-w -f -":                 "leave out -w",
		"-f - --plugin-name lane": "such as lanekeeper/router",
		"-f - --plugin-name argoproj-labs/gatewayAPI": "reads that plugin's block as it is",
		"-f missing.yaml": "missing.yaml",
	} {
		if _, _, err := runMigrate("", strings.Fields(args)...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", args, err, want)
		}
	}
}

func TestMigrateKeepsWhatIsServedOrSaysWhatWillStop(t *testing.T) {
	const dir = "testdata/migrate/"
	for input, want := range map[string]string{
		"real-port.yaml":       "give that backend port.name: use-annotation",
		"wildcard-header.yaml": "{prefix: qa-}",
		"dir-with-chart":       "namespace.yaml is skipped",
	} {
		out, warnings, err := runMigrate("", "-f", dir+input)
		if err != nil || !strings.Contains(out, "lanekeeper/router") || !strings.Contains(out+warnings, want) ||
			strings.Contains(warnings, "literally") {
			t.Errorf("%s gave %v\n%s\n%s", input, err, out, warnings)
		}
	}

	moved, _, _ := runMigrate("", "-f", dir+"wildcard-header.yaml")
	back, _, err := runMigrate(moved, "-f", "-", "--reverse")
	if original, _ := os.ReadFile(dir + "wildcard-header.yaml"); back != string(original) {
		t.Errorf("the way back gave %v\n%s", err, back)
	}

	moved, _, _ = runMigrate("", "-f", dir+"istio-mesh-host.yaml")
	if out, errs, _ := lanekeeper(t, moved, "plan", "-f", "-"); !strings.Contains(out, "stable 80, canary 20") || errs != "" {
		t.Errorf("a mesh's own host names gave\n%s%s", out, errs)
	}
}

func TestMigrateListsARolloutInANamedTemplate(t *testing.T) {
	for block, want := range map[string]string{
		"        nginx:\n          stableIngress: {{ .Release.Name }}\n":                              "indent the nginx block",
		"        alb:\n          ingress: {{ .Release.Name }}\n":                                      "indent the alb block",
		"        plugins:\n          argoproj-labs/gatewayAPI:\n            httpRoute: {{ .Name }}\n": "move the keys of plugins.argoproj-labs",
	} {
		for _, name := range []string{"_rollout.tpl", "rollout.yaml.gotmpl", "rollout.yaml"} {
			dir := migrateDir(t, map[string]string{
				name:           "{{- define \"web.rollout\" -}}\n" + migrateHead + block + "{{- end -}}\n",
				"_helpers.tpl": "{{- define \"web.name\" -}}web{{- end -}}\n",
			})
			_, errs, err := runMigrate("", "-f", dir)
			if err == nil || !strings.Contains(errs, name+":8: it is a template; in the template, "+want) || strings.Contains(errs, "_helpers") {
				t.Errorf("%s gave %v\n%s", name, err, errs)
			}
		}
	}
}

func TestMigrateAcceptsATemplateWhoseValuesHaveMoved(t *testing.T) {
	const (
		template = "kind: Rollout\nspec:\n  strategy:\n    canary:\n      trafficRouting:\n" +
			"        {{- toYaml .Values.trafficRouting | nindent 8 }}\n"
		builtIn = "trafficRouting: {nginx: {stableIngress: web}}"
		moved   = "trafficRouting: {plugins: {lanekeeper/router: {nginx: {stableIngress: web}}}}"
	)
	for _, c := range []struct {
		values, prod string
		done         bool
	}{{moved, "", true}, {"", moved, true}, {moved, builtIn, false}, {builtIn, "", false}, {"", "", false}} {
		dir := t.TempDir()
		if err := os.CopyFS(dir, fstest.MapFS{
			"Chart.yaml": {Data: []byte("name: web")}, "templates/rollout.yaml": {Data: []byte(template)},
			"values.yaml": {Data: []byte(c.values)}, "values-prod.yaml": {Data: []byte(c.prod)},
		}); err != nil {
			t.Fatal(err)
		}
		_, errs, err := runMigrate("", "-w", "-f", dir)
		if listed := strings.Contains(errs, "it is a template"); listed == c.done || (err == nil) != c.done {
			t.Errorf("with the values %q and %q, got %v:\n%s", c.values, c.prod, err, errs)
		}
	}
}
