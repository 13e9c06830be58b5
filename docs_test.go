package main

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"sigs.k8s.io/yaml"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/config"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func manual(t *testing.T) map[string]string {
	t.Helper()
	paths, _ := filepath.Glob("docs/*.md")
	pages := map[string]string{}
	for _, path := range append(paths, "README.md", "CONTRIBUTING.md", "CHANGELOG.md", "SECURITY.md") {
		pages[path] = read(t, path)
	}
	return pages
}

// configsIn finds the plugin's blocks in a value, which may itself be one.
func configsIn(value any, top bool) (blocks []any) {
	object := resource.Map(value)
	names := func(router traffic.Definition) bool { return object[router.Name] != nil }
	if top && slices.ContainsFunc(config.Routers(nil), names) {
		return []any{value}
	}
	for key, member := range object {
		if key == config.DefaultName {
			blocks = append(blocks, member)
		}
		blocks = append(blocks, configsIn(member, false)...)
	}
	return blocks
}

func TestEveryYAMLBlockDecodes(t *testing.T) {
	configs := 0
	for path, page := range manual(t) {
		for _, block := range regexp.MustCompile("(?s)```(?:yaml|json)\n(.*?)```").FindAllStringSubmatch(page, -1) {
			var value any
			if err := yaml.UnmarshalStrict([]byte(block[1]), &value); err != nil {
				t.Errorf("%s: %v in\n%s", path, err, block[1])
			}
			for _, found := range configsIn(value, true) {
				routing := &v1alpha1.RolloutTrafficRouting{Plugins: map[string]json.RawMessage{config.DefaultName: []byte(resource.Text(found))}}
				ro := &v1alpha1.Rollout{}
				ro.Spec.Strategy.Canary = &v1alpha1.CanaryStrategy{TrafficRouting: routing}
				configs++
				if _, err := config.LoaderFor(ro).Load(ro); err != nil {
					t.Errorf("%s: %v", path, err)
				}
			}
		}
	}
	if configs < 4 {
		t.Errorf("found only %d configs", configs)
	}
}

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	notInAnchor := regexp.MustCompile(`[^a-z0-9 \n#-]`)
	for path, page := range manual(t) {
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`).FindAllStringSubmatch(page, -1) {
			target := path
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(path), link[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", path, err)
			} else if link[2] != "" {
				headings := strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(read(t, target)), ""), " ", "-")
				if !strings.Contains(headings, "#-"+link[2]+"\n") {
					t.Errorf("%s: %s has no heading %s", path, target, link[2])
				}
			}
		}
	}
}

func TestTheManualIsShort(t *testing.T) {
	words := 0
	for path, page := range manual(t) {
		if filepath.Dir(path) == "docs" {
			words += len(strings.Fields(page))
		}
	}
	if words == 0 || words > 18_000 {
		t.Errorf("docs/ has %d words, and may have 18,000; move what only a maintainer needs to a comment", words)
	}
}

func TestEachRoutersPageHasTheSameShapeAndAWholeExample(t *testing.T) {
	shape := regexp.MustCompile(`^## The smallest example,## What is written,## What \w+ cannot do$`)
	for _, page := range []string{"alb", "gateway-api", "istio", "nginx", "traefik"} {
		text := read(t, "docs/"+page+".md")
		if headings := strings.Join(regexp.MustCompile(`(?m)^## .*`).FindAllString(text, -1), ","); !shape.MatchString(headings) {
			t.Errorf("docs/%s.md has the headings %s", page, headings)
		}
		_, rest, _ := strings.Cut(text, "```yaml\n")
		example, _, _ := strings.Cut(rest, "```")
		var out strings.Builder
		cmd := cli.New()
		cmd.SetArgs([]string{"lint", "-f", "-"})
		cmd.SetIn(strings.NewReader(example))
		cmd.SetOut(&out)
		if err := cmd.ExecuteContext(t.Context()); err != nil || out.String() != "Checked 1 Rollout: 0 errors, 0 warnings.\n" {
			t.Errorf("docs/%s.md: %s", page, &out)
		}
	}
}

// productSource returns the text of every Go file that is not a test.
func productSource(t *testing.T) string {
	t.Helper()
	var source strings.Builder
	for _, dir := range []string{"alb", "gateway", "istio", "nginx", "traefik", "internal"} {
		err := filepath.WalkDir(dir, func(file string, _ fs.DirEntry, err error) error {
			if err == nil && isSource(file) {
				source.WriteString(read(t, file))
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return source.String()
}

func TestTheRunbookQuotesTheRealMessages(t *testing.T) {
	source := productSource(t)
	messages := regexp.MustCompile("(?m)(?:^\\| |Message\\s)`(.*?)`").FindAllStringSubmatch(read(t, "docs/runbook.md"), -1)
	for _, message := range messages {
		for part := range strings.SplitSeq(message[1], "…") {
			if !strings.Contains(source, strings.Trim(part, " :,")) {
				t.Errorf("no message has %q", part)
			}
		}
	}
	if len(messages) < 10 {
		t.Errorf("found only %d messages", len(messages))
	}
}

func TestTheManualExplainsEveryReasonOfTheCondition(t *testing.T) {
	pages := read(t, "docs/runbook.md") + read(t, "docs/reference.md")
	reasons := regexp.MustCompile(`Reason\w+ += "(\w+)"`).FindAllStringSubmatch(read(t, "internal/rollout/condition.go"), -1)
	for _, reason := range reasons {
		if !strings.Contains(pages, "`"+reason[1]+"`") {
			t.Errorf("neither the runbook nor the reference has the reason %s", reason[1])
		}
	}
	if len(reasons) == 0 {
		t.Error("found no reason")
	}
}

func TestTheBlueGreenRecipeIsTheExampleThatTheEndToEndTestsRun(t *testing.T) {
	_, rest, _ := strings.Cut(read(t, "docs/blue-green.md"), "```yaml\n")
	recipe, _, _ := strings.Cut(rest, "```")
	documents := strings.Split(read(t, "examples/blue-green.yaml"), "\n---\n")
	var shown, example resource.Object
	err := errors.Join(yaml.Unmarshal([]byte(recipe), &shown), yaml.Unmarshal([]byte(documents[len(documents)-1]), &example))
	if err != nil {
		t.Fatal(err)
	}
	if want := resource.Text(resource.Get(example, "spec", "strategy", "canary")); resource.Text(shown) != want {
		t.Errorf("the page shows %s, and the example has %s", resource.Text(shown), want)
	}
}
