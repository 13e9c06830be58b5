package main

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"github.com/spf13/pflag"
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

func TestTheReferenceHasEveryKeyFlagAndMetric(t *testing.T) {
	reference := read(t, "docs/reference.md")
	expect := func(text string) {
		if !strings.Contains(reference, text) {
			t.Errorf("docs/reference.md lacks %s", text)
		}
	}
	block := config.Loader{}.BlockType()
	var keys func(reflect.Type)
	keys = func(of reflect.Type) {
		switch of.Kind() {
		case reflect.Pointer, reflect.Slice:
			keys(of.Elem())
		case reflect.Struct:
			for field := range of.Fields() {
				if of != block {
					expect(field.Tag.Get("json") + "`")
				}
				keys(field.Type)
			}
		default:
		}
	}
	keys(block)
	cli.New().Flags().VisitAll(func(flag *pflag.Flag) {
		expect(strings.Replace("| `--"+flag.Name+"` | `"+flag.DefValue+"` |", " ``", "", 1))
	})
	declaration := regexp.MustCompile(`(?:counter|gauge|histogram)\("(\w+)"`)
	for _, metric := range declaration.FindAllStringSubmatch(read(t, "internal/metrics/metrics.go"), -1) {
		expect("`lanekeeper_" + metric[1] + "`")
	}
}

func TestEachRoutersPageBeginsWithAWholeExample(t *testing.T) {
	for _, page := range []string{"alb", "gateway-api", "istio", "nginx", "traefik"} {
		_, rest, _ := strings.Cut(read(t, "docs/"+page+".md"), "```yaml\n")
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

func TestTroubleshootingQuotesTheRealMessages(t *testing.T) {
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
	ours, _, _ := strings.Cut(read(t, "docs/troubleshooting.md"), "## Messages from the controller")
	messages := regexp.MustCompile("(?m)^\\| `(.*?)` \\|").FindAllStringSubmatch(ours, -1)
	for _, message := range messages {
		for part := range strings.SplitSeq(message[1], "…") {
			if !strings.Contains(source.String(), strings.Trim(part, " :,")) {
				t.Errorf("no message has %q", part)
			}
		}
	}
	if len(messages) < 20 {
		t.Errorf("found only %d messages", len(messages))
	}
}
