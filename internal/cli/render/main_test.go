package render

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

// TestMain makes the test binary a fake helm or kustomize when it runs under that name. e2e/deploy has the tests with real tools.
func TestMain(m *testing.M) {
	switch filepath.Base(os.Args[0]) {
	case "helm":
		fakeHelm(os.Args[1:])
	case "kustomize":
		fakeKustomize(os.Args[len(os.Args)-1])
	default:
		m.Run()
	}
}

// fakeKustomize prints the objects of the files that a kustomization lists, with its namespace and their origins.
func fakeKustomize(dir string) {
	data, _ := os.ReadFile(filepath.Join(dir, "kustomization.yaml"))
	fields, _ := resource.Parse(data)
	for _, name := range resource.List(fields, "resources") {
		data, _ := os.ReadFile(filepath.Join(dir, resource.String(name)))
		objects, _ := (&file{data: data}).documents()
		for _, o := range objects {
			o = resource.With(o, "path: "+resource.String(name), "metadata", "annotations", originAnnotation)
			if fields["namespace"] != nil {
				o = resource.With(o, fields["namespace"], "metadata", "namespace")
			}
			fmt.Println("---\n" + resource.Text(o))
		}
	}
}

// fakeHelm prints a Rollout that tells what helm was given. A release's name may make it misbehave.
func fakeHelm(args []string) {
	name, chart := args[len(args)-2], args[len(args)-1]
	switch name {
	case "hangs":
		time.Sleep(time.Hour)
	case "floods":
		for {
			fmt.Print(strings.Repeat("#\n", 1<<16))
		}
	case "repeats":
		fmt.Println("# Source: web/templates/web.yaml\n{kind: Rollout, spec: {replicas: 1, replicas: 2}}")
		return
	case "fails":
		fmt.Fprint(os.Stderr, "a warning\nError: execution error at (web/templates/web.yaml:7:3): values-0.copy lacks a host\n")
		os.Exit(1)
	}
	var given, files []string
	for _, arg := range args {
		if path, ok := strings.CutPrefix(arg, "--values="); ok {
			data, _ := os.ReadFile(path)
			arg = strings.TrimSpace(string(data))
		}
		if !strings.HasPrefix(arg, "--api-versions") && !strings.HasPrefix(arg, "--skip") && arg != chart {
			given = append(given, arg)
		}
	}
	_ = filepath.WalkDir(chart, func(path string, entry os.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files = append(files, strings.TrimPrefix(path, "chart/"))
		}
		return err
	})
	fmt.Println("---\n# Source: web/templates/web.yaml\n" + resource.Text(resource.Object{
		"kind": "Rollout", "metadata": resource.Object{"name": name}, "args": strings.Join(args, " "),
		"given": strings.Join(given, " | "), "files": strings.Join(files, " "), "env": strings.Join(os.Environ(), " "),
	}))
}

// checkout makes a repository the working directory, with the fake tools alone on PATH. A text
// that begins with "-> " is a symbolic link. Beside the repository lies the file secret.yaml.
func checkout(t *testing.T, files map[string]string) {
	t.Helper()
	dir, bin := filepath.Join(t.TempDir(), "repo"), t.TempDir()
	self, err := os.Executable()
	must(t, err)
	must(t, os.Symlink(self, filepath.Join(bin, "helm")))
	must(t, os.Symlink(self, filepath.Join(bin, "kustomize")))
	must(t, os.MkdirAll(filepath.Join(dir, ".git"), 0o700))
	t.Setenv("PATH", bin)
	t.Chdir(dir)
	must(t, os.WriteFile("../secret.yaml", []byte("password: hunter2"), 0o600))
	for name, text := range files {
		must(t, os.MkdirAll(filepath.Dir(name), 0o700))
		if target, isLink := strings.CutPrefix(text, "-> "); isLink {
			must(t, os.Symlink(target, name))
		} else {
			must(t, os.WriteFile(name, []byte(text), 0o600))
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func load(t *testing.T, options Options) Result {
	t.Helper()
	if options.Paths == nil {
		options.Paths = []string{"."}
	}
	options.Keep = func(object resource.Object) bool { return object["kind"] == "Rollout" }
	return Load(t.Context(), options)
}

// rollouts has a line for each environment, with its Rollouts and where each comes from.
func rollouts(result Result) (lines []string) {
	for _, environment := range result.Environments {
		var names []string
		for _, group := range environment {
			for _, o := range group.Objects {
				if isRollout(o) {
					names = append(names, fmt.Sprintf("%s (%s|%s)", nameOf(o.Object)[8:], group.Application, group.Environment))
				}
			}
		}
		if len(names) > 0 {
			lines = append(lines, strings.Join(names, ", "))
		}
	}
	return lines
}

// told returns a field of each Rollout, such as those in which the fake helm tells what it was given.
func told(result Result, key string) (texts []string) {
	for _, group := range slices.Concat(result.Environments...) {
		for _, o := range group.Objects {
			if isRollout(o) {
				texts = append(texts, fmt.Sprint(o.Object[key]))
			}
		}
	}
	return texts
}

func expect(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got\n\t%s\nwant\n\t%s", strings.Join(got, "\n\t"), strings.Join(want, "\n\t"))
	}
}

// expectUnchecked matches each entry, as "file:line [id] message; remedy", with a pattern.
func expectUnchecked(t *testing.T, result Result, patterns ...string) {
	t.Helper()
	var got []string
	for _, u := range result.Unchecked {
		got = append(got, fmt.Sprintf("%s:%d [%s] %s; %s", u.File, u.Line, u.Check, u.Message, u.Remedy))
	}
	if !slices.EqualFunc(got, patterns, func(text, pattern string) bool {
		return regexp.MustCompile(strings.NewReplacer("[", `\[`, "]", `\]`).Replace(pattern)).MatchString(text)
	}) {
		t.Errorf("got\n\t%s\nwant\n\t%s", strings.Join(got, "\n\t"), strings.Join(patterns, "\n\t"))
	}
}

func object(apiVersion, kind, name, rest string) string {
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: %s}, %s}\n---\n", apiVersion, kind, name, rest)
}

func rollout(name string) string { return object("argoproj.io/v1alpha1", "Rollout", name, "") }

func argoApp(name, spec string) string {
	return object("argoproj.io/v1alpha1", "Application", name, "spec: {"+spec+"}")
}

func helmRelease(name, spec string) string {
	return object("helm.toolkit.fluxcd.io/v2", "HelmRelease", name, "spec: {"+spec+"}")
}

func fluxKustomization(name, spec string) string {
	return object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", name, "spec: {"+fromGit+", "+spec+"}")
}

const fromGit = "sourceRef: {kind: GitRepository, name: repo}"

// withChart adds the chart charts/web to some files.
func withChart(files map[string]string) map[string]string {
	for name, text := range map[string]string{
		"charts/web/Chart.yaml": "name: web\nversion: 1.2.3", "charts/web/values.yaml": "a: 0",
		"charts/web/templates/web.yaml": "{{- if .Values.a }}\nkind: Rollout\n{{- end }}",
	} {
		if _, ok := files[name]; !ok {
			files[name] = text
		}
	}
	return files
}
