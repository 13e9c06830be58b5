package deploy

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

// filter runs a command of ours on manifests.
func filter(t *testing.T, manifests string, args ...string) string {
	t.Helper()
	cmd := command(t, lanekeeper, append(args, "-f", "-")...)
	cmd.Stdin = strings.NewReader(manifests)
	return output(t, cmd)
}

// expectMigrated checks that after is what migrate makes of before, and that lint finds nothing in it.
func expectMigrated(t *testing.T, before, after string) {
	t.Helper()
	if got, want := text(t, parse(t, after)), text(t, parse(t, filter(t, before, "migrate"))); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	if got := filter(t, after, "lint", "--strict"); got != "Checked 1 Rollout: 0 errors, 0 warnings.\n" ||
		strings.Contains(before, pluginName) {
		t.Errorf("it used the plugin before, or lint says %s", got)
	}
}

func TestTheExampleChartSwitchesByOneValue(t *testing.T) {
	render := func(value string) string {
		return output(t, command(t, findHelm(t), "template", filepath.Join(root, "examples", "helm"), "--set", "lanekeeper="+value))
	}
	expectMigrated(t, render("false"), render("true"))
	template := read(t, root, "examples", "helm", "templates", "rollout.yaml")
	for _, block := range regexp.MustCompile("(?s)```gotemplate\n(.*?)```").FindAllStringSubmatch(read(t, root, "docs", "migrating.md"), -1) {
		if !strings.Contains(template, block[1]) {
			t.Errorf("the example chart lacks what the manual shows:\n%s", block[1])
		}
	}
}

// repository returns a function that runs a script among some files, with our binary under both its names and helm on PATH.
func repository(t *testing.T) (dir string, run func(script string) (string, error)) {
	t.Helper()
	dir, bin := t.TempDir(), t.TempDir()
	for name, program := range map[string]string{
		"lanekeeper": lanekeeper, "rollouts-plugin-trafficrouter-lanekeeper": lanekeeper, "helm": findHelm(t),
	} {
		program, err := filepath.Abs(program)
		must(t, err)
		must(t, os.Symlink(program, filepath.Join(bin, name)))
	}
	must(t, os.CopyFS(filepath.Join(dir, "charts", "web"), os.DirFS(filepath.Join(root, "examples", "helm"))))
	must(t, os.WriteFile(filepath.Join(dir, "charts", "web", "values.yaml"), []byte("lanekeeper: true"), 0o600))
	must(t, os.Mkdir(filepath.Join(dir, "manifests"), 0o700))
	must(t, os.WriteFile(filepath.Join(dir, "manifests", "web.yaml"), []byte(read(t, root, "examples", "istio.yaml")), 0o600))
	return dir, func(script string) (string, error) {
		cmd := command(t, "bash", "-eo", "pipefail", "-c", script)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "PATH="+bin+string(os.PathListSeparator)+os.Getenv("PATH"))
		out, err := cmd.CombinedOutput()
		return string(out), err
	}
}

// expectGate checks that a script passes, and fails with some text once a file has a mistake.
func expectGate(t *testing.T, script, file, want string) {
	t.Helper()
	dir, run := repository(t)
	if out, err := run(script); err != nil || !strings.Contains(out, "Checked 2 Rollouts: 0 errors") {
		t.Errorf("%s gave %v\n%s", script, err, out)
	}
	must(t, os.WriteFile(filepath.Join(dir, file), []byte(strings.Replace(read(t, dir, file), "setWeight: 60", "setWeight: 600", 1)), 0o600))
	if out, err := run(script); err == nil || !strings.Contains(out, want) {
		t.Errorf("with a mistake in %s, %s gave %v\n%s", file, script, err, out)
	}
}

func TestTheCIExampleFailsOnAMistakeInAManifestOrAChart(t *testing.T) {
	var workflow struct {
		Jobs map[string]struct{ Steps []struct{ Name, Run string } }
	}
	must(t, yaml.Unmarshal([]byte(read(t, root, "deploy", "ci", "github-workflow.yaml")), &workflow))
	scripts := map[string]string{}
	for _, step := range workflow.Jobs["lint"].Steps {
		scripts[step.Name] = step.Run
	}
	for _, file := range []string{"manifests/web.yaml", "charts/web/templates/rollout.yaml"} {
		expectGate(t, scripts["Lint the repository"], file, "::error file="+file+",line=")
	}
}

func TestThePreCommitHooksFailOnAMistake(t *testing.T) {
	var hooks []struct {
		Entry, Files string
		Args         []string
	}
	must(t, yaml.Unmarshal([]byte(read(t, root, ".pre-commit-hooks.yaml")), &hooks))
	if len(hooks) == 0 {
		t.Fatal("there is no hook")
	}
	for _, hook := range hooks {
		expectGate(t, hook.Entry+" "+strings.Join(hook.Args, " "), "charts/web/templates/rollout.yaml", "step 2 has weight 600")
		for _, file := range []string{"web.yaml", "charts/web/templates/_rollout.tpl", "prod/Kustomization"} {
			if !regexp.MustCompile(hook.Files).MatchString(file) {
				t.Errorf("a change to %s does not run the hook", file)
			}
		}
	}
}
