package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/toolchain"
)

func tool(t *testing.T, name string) string {
	t.Helper()
	path := filepath.Join(cluster.Root(), toolchain.ConformanceTools, name, "bin", name)
	if _, err := os.Stat(path); err != nil {
		toolchain.SkipUnlessCI(t, "%s is not installed; run `make conformance-tools`", name)
	}
	return path
}

// matchesIn returns the first group of each match in a page of the manual. There must be one.
func matchesIn(t *testing.T, page, pattern string) (found []string) {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("..", "docs", page))
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(string(text), -1) {
		found = append(found, match[1])
	}
	if len(found) == 0 {
		t.Fatalf("%s has no %s (%v)", page, pattern, err)
	}
	return found
}

func TestTheTutorialsCommandsPrintWhatItShows(t *testing.T) {
	kubectl, ns := tool(t, "kubectl"), parallel(t)
	transcript := "\n" + strings.Join(matchesIn(t, "tutorial.md", "(?s)```console\n(.*?)```"), "")
	for _, part := range strings.Split(strings.ReplaceAll(transcript, "shop", ns.Name), "\n$ ")[1:] {
		command, shown, _ := strings.Cut(strings.TrimSpace(part)+"\n", "\n")
		want := regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(shown), "\\.\\.\\.\n", "(.*\n)*") + "$")
		run := func() error {
			if out := ns.Shell(command, kubectl); out.Code != 0 || !want.MatchString(out.Stdout+out.Stderr) {
				return fmt.Errorf("$ %s\n%s%sexit code %d, and the tutorial shows\n%s", command, out.Stdout, out.Stderr, out.Code, shown)
			}
			return nil
		}
		// A reader is slower than the controller, and than the API server's cache, in which kubectl wait looks first.
		if command == "lanekeeper status" || strings.HasPrefix(command, "kubectl wait ") {
			ns.Await("what the tutorial shows", run)
		} else if err := run(); err != nil {
			t.Fatal(err)
		}
	}
}

func TestTheManualsHelmUpgradesKeepTheUsersOtherValues(t *testing.T) {
	helm, ns := tool(t, "helm"), parallel(t)
	chart := t.TempDir()
	expectOutput(t, ns.Shell(fmt.Sprintf(`cd %s; mkdir templates; echo '{apiVersion: v2, name: argo-rollouts, version: 1.0.0}' >Chart.yaml
echo '{apiVersion: v1, kind: ConfigMap, metadata: {name: values}, data: {all: {{ toJson .Values | quote }} }}' >templates/values.yaml
helm install argo-rollouts . --set controller.replicas=3`, chart), helm), 0)
	inTest := strings.NewReplacer("argo/argo-rollouts", chart, "-n argo-rollouts", "-n "+ns.Name, "CHART_VERSION", "1.0.0")
	for _, page := range []string{"tutorial.md", "install.md"} {
		for _, command := range matchesIn(t, page, `(?m)^(helm upgrade (?:.*\\\n)*.*)`) {
			if !strings.Contains(command, "--version") {
				t.Errorf("%s would move to the newest chart: %s", page, command)
			}
			out := ns.Shell(inTest.Replace(command)+"; helm get manifest argo-rollouts", helm)
			expectOutput(t, out, 0, `replicas\\":3`, "lanekeeper/router")
		}
	}
}
