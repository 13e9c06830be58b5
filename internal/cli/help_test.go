package cli

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func allCommands() []*cobra.Command {
	root := New()
	return append(root.Commands(), root)
}

// examplesOf returns the arguments of each of a command's examples. Each must be a # line and then one command line.
func examplesOf(t *testing.T, cmd *cobra.Command) (examples [][]string) {
	t.Helper()
	form := regexp.MustCompile(`^  # .+\n  (?:.+ \| )?lanekeeper (.+)$`)
	for text := range strings.SplitSeq(cmd.Example, "\n\n") {
		match := form.FindStringSubmatch(text)
		if match == nil {
			t.Fatalf("want a # line and then a command, got %q", text)
		}
		var args []string
		for _, word := range regexp.MustCompile(`'[^']*'|\S+`).FindAllString(match[1], -1) {
			args = append(args, strings.Trim(word, "'"))
		}
		examples = append(examples, args)
	}
	return examples
}

func parseExample(args []string) (*cobra.Command, error) {
	cmd, rest, err := New().Find(args)
	if err == nil {
		err = cmd.ParseFlags(rest)
	}
	if err == nil {
		err = cmd.ValidateArgs(cmd.Flags().Args())
	}
	if err == nil {
		err = cmd.ValidateFlagGroups()
	}
	return cmd, err
}

// enterExampleRepository changes to a new directory that has the paths which the examples name.
func enterExampleRepository(t *testing.T) {
	t.Helper()
	dir, builtIn := t.TempDir(), example(t, "../internal/cli/testdata/migrate/real-port.yaml")
	if err := os.CopyFS(filepath.Join(dir, "charts", "web"), os.DirFS("../../examples/helm")); err != nil {
		t.Fatal(err)
	}
	files := map[string]string{
		"rollout.yaml":            example(t, "istio.yaml"),
		"manifests/web.yaml":      strings.ReplaceAll(example(t, "nginx.yaml"), "web", "cart"),
		"manifests/built-in.yaml": strings.ReplaceAll(builtIn, "web", "search"),
		"values/prod.yaml":        "lanekeeper: true",
		"plugins/.keep":           "",
	}
	t.Chdir(dir)
	for name, text := range files {
		_ = os.MkdirAll(filepath.Dir(name), 0o700) // The write fails without it.
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func TestEveryCommandHasExamplesThatParse(t *testing.T) {
	for _, cmd := range allCommands() {
		t.Run(cmd.Name(), func(t *testing.T) {
			for _, args := range examplesOf(t, cmd) {
				if found, err := parseExample(args); err != nil || cmd.HasParent() && found.Name() != cmd.Name() {
					t.Errorf("%q runs %s, with the error %v", args, found.Name(), err)
				}
			}
		})
	}
}

func TestTheExamplesThatNeedNoClusterRun(t *testing.T) {
	pinned, _ := filepath.Abs("../../.tools/judges/helm/bin")
	t.Setenv("PATH", pinned+string(os.PathListSeparator)+os.Getenv("PATH"))
	for _, cmd := range allCommands() {
		for _, args := range examplesOf(t, cmd) {
			found, _ := parseExample(args)
			if found.Flags().Lookup("kubeconfig") != nil && !found.Flags().Changed("filename") {
				continue
			}
			t.Run(strings.Join(args, " "), func(t *testing.T) {
				if _, err := exec.LookPath("helm"); err != nil && found.Name() == "lint" && os.Getenv("CI") == "" {
					t.Skip("helm is not installed; run make conformance-tools")
				}
				piped := example(t, "istio.yaml") // It stands for what helm or kustomize would print.
				enterExampleRepository(t)
				for i := range args {
					args[i] = strings.TrimPrefix(args[i], "/") // Nothing is installed outside the directory.
				}
				if out, errs, err := lanekeeper(t, piped, args...); err != nil || out == "" {
					t.Errorf("got %v:\n%s%s", err, out, errs)
				}
			})
		}
	}
}

func TestEachHelpIsShortAndHasTheCommandsOwnFlags(t *testing.T) {
	program := os.Args[0]
	t.Cleanup(func() { os.Args[0] = program })
	for file, name := range map[string]string{"lanekeeper": "lanekeeper", "kubectl-lanekeeper": "kubectl lanekeeper"} {
		os.Args[0] = file
		for _, cmd := range allCommands() {
			args := append(strings.Fields(strings.TrimPrefix(cmd.CommandPath(), name)), "--help")
			help, _, err := lanekeeper(t, "", args...)
			tooWide := regexp.MustCompile(`.{101,}`).FindString(help)
			lines := strings.Count(help, "\n")
			tooLong := lines > 50 && cmd.HasParent() // The root's also lists every command and the plugin's flags.
			if err != nil || cmd.Long == "" || tooWide != "" || tooLong {
				t.Errorf("%s %s: error %v, %d lines, too wide: %q", name, args, err, lines, tooWide)
			}
			if got, want := strings.Count(help, " "+name+" "), len(examplesOf(t, cmd))+1; got < want {
				t.Errorf("the usage or an example does not say %q:\n%s", name, help)
			}
			cmd.Flags().VisitAll(func(flag *pflag.Flag) {
				_, ofKubectl := flag.Annotations[connectionFlag]
				if listed := regexp.MustCompile(`(?m)^  (-., |    )--` + flag.Name + " ").MatchString(help); listed == ofKubectl {
					t.Errorf("%s %s: --%s is listed: %t", name, args, flag.Name, listed)
				}
			})
		}
	}
}

func TestAMisspeltCommandGetsASuggestion(t *testing.T) {
	if _, err := parseExample([]string{"staus"}); err == nil || !strings.Contains(err.Error(), "\tstatus") {
		t.Errorf("the error is %v", err)
	}
}
