package deploy

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/toolchain"
)

// findKubectl prefers the pinned kubectl to one on PATH.
func findKubectl(t *testing.T) string {
	t.Helper()
	for _, name := range []string{filepath.Join(root, toolchain.ConformanceTools, "kubectl", "bin", "kubectl"), "kubectl"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	toolchain.SkipUnlessCI(t, "kubectl is not installed; run `make conformance-tools`")
	return ""
}

// platform is a copy of a repository with charts, overlays, and Argo CD's and Flux's objects.
type platform struct {
	t        *testing.T
	dir, bin string
}

func newPlatform(t *testing.T) platform {
	t.Helper()
	p := platform{t, t.TempDir(), t.TempDir()}
	for name, program := range map[string]string{"lanekeeper": lanekeeper, "helm": findHelm(t), "kubectl": findKubectl(t)} {
		program, err := filepath.Abs(program)
		must(t, err)
		must(t, os.Symlink(program, filepath.Join(p.bin, name)))
	}
	must(t, os.CopyFS(p.dir, os.DirFS(filepath.Join("testdata", "platform"))))
	p.write("web/base/web.yaml", read(t, root, "examples", "nginx.yaml"))
	return p
}

func (p platform) write(name, text string) {
	must(p.t, os.MkdirAll(filepath.Dir(filepath.Join(p.dir, name)), 0o700))
	must(p.t, os.WriteFile(filepath.Join(p.dir, name), []byte(text), 0o700))
}

func (p platform) edit(name, from, to string) {
	text := read(p.t, p.dir, name)
	if !strings.Contains(text, from) {
		p.t.Fatalf("%s lacks %q", name, from)
	}
	p.write(name, strings.Replace(text, from, to, 1))
}

type lintReport struct {
	Findings []struct {
		File, Application, Environment, Check, Severity, Message string
		Line                                                     int
	}
	PassedOver []struct{ Message string }
	Rollouts   int
}

// lint returns the report, and each error as "file <its line's text> application/environment id: message".
func (p platform) lint(args ...string) (report lintReport, errs []string) {
	p.t.Helper()
	cmd := command(p.t, filepath.Join(p.bin, "lanekeeper"), append([]string{"lint", "-o", "json"}, args...)...)
	cmd.Dir, cmd.Env = p.dir, []string{"PATH=" + p.bin, "HOME=" + p.t.TempDir()}
	out, err := cmd.Output()
	must(p.t, json.Unmarshal(out, &report))
	for _, f := range report.Findings {
		if f.Severity == "error" {
			line := strings.TrimSpace(strings.Split(read(p.t, p.dir, f.File), "\n")[f.Line-1])
			errs = append(errs, fmt.Sprintf("%s <%s> %s/%s %s: %s", f.File, line, f.Application, f.Environment, f.Check, f.Message))
		}
	}
	if (err != nil) != (len(errs) > 0) {
		p.t.Errorf("lint gave %v with the errors %q", err, errs)
	}
	return report, errs
}

func expectErrors(t *testing.T, got []string, patterns ...string) {
	t.Helper()
	if !slices.EqualFunc(got, patterns, func(text, pattern string) bool { return regexp.MustCompile(pattern).MatchString(text) }) {
		t.Errorf("got\n\t%s\nwant\n\t%s", strings.Join(got, "\n\t"), strings.Join(patterns, "\n\t"))
	}
}

func TestLintRendersEachServiceOfEachEnvironmentOnce(t *testing.T) {
	report, errs := newPlatform(t).lint("-f", ".")
	expectErrors(t, errs)
	// Two services in two clusters, two overlays, and a HelmRelease.
	if report.Rollouts != 7 || len(report.PassedOver) != 1 || !strings.Contains(report.PassedOver[0].Message, "redis") {
		t.Errorf("got %+v", report)
	}
}

func TestLintFindsAMistakeWhereItWasWritten(t *testing.T) {
	for name, c := range map[string]struct {
		file, from, to string
		want           []string
	}{
		"a service's values": {"services/cart.yaml", "25", "160", []string{
			"^services/cart.yaml <- setWeight: 160> Application argocd/cart-prod/prod invalid-rollout",
			"^services/cart.yaml <- setWeight: 160> Application argocd/cart-test/test invalid-rollout",
		}},
		"another service's Service": {"services/search.yaml", "image", "stableService: cart-stable\nimage", []string{
			"^charts/service/charts/ingress/templates/ingress.yaml <kind: Ingress> Application argocd/search-prod/prod ",
			"^charts/service/charts/ingress/templates/ingress.yaml <kind: Ingress> Application argocd/search-test/test ",
			"^services/search.yaml <stableService: cart-stable> .*/prod claimed-twice: .*in Application argocd/cart-prod",
			"^services/search.yaml <stableService: cart-stable> .*/test claimed-twice: .*in Application argocd/cart-test",
		}},
		"one release name for two services": {"argocd/templates/services.yaml", "releaseName: {{ $service }}", "releaseName: a", []string{
			"search-prod/prod duplicate-object: Application argocd/cart-prod defines it too",
			"search-test/test duplicate-object: Application argocd/cart-test defines it too",
		}},
		"a value that the chart needs": {"flux/apps/pay-values.yaml", "image", "imgae", []string{
			`^charts/service/templates/all.yaml <.*library.rollout.*> HelmRelease shop/pay/ not-rendered: .*give an image`,
		}},
		"a HelmRelease's values": {"flux/apps/pay.yaml", "15", "150", []string{
			"^flux/apps/pay.yaml <- setWeight: 150> HelmRelease shop/pay/ invalid-rollout",
		}},
		"a generated ConfigMap's values": {"flux/apps/pay-values.yaml", "image", "stableService: Pay\nimage", []string{
			"ingress.yaml <kind: Ingress> .* cannot-route", "^flux/apps/pay-values.yaml <stableService: Pay> .* missing-object",
		}},
		"an overlay's patch of a HelmRelease": {
			"flux/apps/kustomization.yaml", "configMapGenerator",
			"patches:\n- target: {kind: HelmRelease}\n" +
				"  patch: '- {op: add, path: /spec/values/steps/-, value: {setWeight: 160}}'\nconfigMapGenerator",
			[]string{"^flux/apps/kustomization.yaml <patch: .*> HelmRelease shop/pay/ invalid-rollout"},
		},
		"a Flux variable": {"flux/edge/apps.yaml", "75", "175", []string{"HelmRelease shop/pay/ invalid-rollout: step 1 has weight 175"}},
		"a component's patch": {"web/slow/steps.yaml", "5", "160", []string{
			"^web/slow/steps.yaml <- setWeight: 160> Application argocd/web/prod invalid-rollout",
		}},
		"a JSON patch": {"web/test/kustomization.yaml", "50", "160", []string{
			"^web/test/kustomization.yaml <value: 160> /web/test invalid-rollout",
		}},
		"a base": {"web/base/web.yaml", "setWeight: 60", "setWeight: 600", []string{
			"^web/base/web.yaml <- setWeight: 600> /web/test invalid-rollout",
		}},
		"an overlay's namePrefix": {"web/test/kustomization.yaml", "namespace", "namePrefix: test-\nnamespace", []string{
			"^web/base/web.yaml <stableService: web-stable> /web/test missing-object",
			"^web/base/web.yaml <canaryService: web-canary> /web/test missing-object",
			"^web/base/web.yaml <stableIngress: web> /web/test missing-object",
		}},
		"an Application's patch": {
			"argocd/templates/others.yaml", "commonAnnotations: {team: web}",
			"patches: [{target: {kind: Rollout}, patch: '- {op: add, path: /spec/strategy/canary/steps/0/setWeight, value: 160}'}]",
			[]string{"^argocd/templates/others.yaml <patches.*> Application argocd/web/prod invalid-rollout"},
		},
		"an overlay that does not build": {"web/test/kustomization.yaml", "steps/0", "stairs/0", []string{
			"^web/test/kustomization.yaml .* not-rendered: kubectl kustomize failed: .*stairs",
		}},
		"an Application's overlay that does not build": {"web/prod/kustomization.yaml", "resources", "resuorces", []string{
			"^web/prod/kustomization.yaml .* Application argocd/web/prod not-rendered: kubectl kustomize failed",
		}},
		"an overlay that includes itself": {"web/test/kustomization.yaml", "../base", "../base, .", []string{"not-rendered: .*cycle"}},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPlatform(t)
			p.edit(c.file, c.from, c.to)
			_, errs := p.lint("-f", ".")
			expectErrors(t, errs, c.want...)
		})
	}
}

func TestLintRendersAChartWithTheValuesOfItsFlag(t *testing.T) {
	p := newPlatform(t)
	p.edit("charts/library/templates/_rollout.tpl", "replicas", "replicsa")
	_, errs := p.lint("-f", "charts", "--values", "services/*.yaml")
	expectErrors(t, errs,
		"^charts/library/templates/_rollout.tpl <replicsa: 5> /charts/service with services/cart.yaml unknown-field",
		"^charts/library/templates/_rollout.tpl <replicsa: 5> /charts/service with services/search.yaml unknown-field")

	p.edit("charts/service/templates/all.yaml", `.Capabilities.APIVersions.Has "argoproj.io/v1alpha1/Rollout" }}`,
		".Values.on }}\nkind: Rollout")
	_, errs = p.lint("-f", "charts")
	expectErrors(t, errs, "^charts/service/Chart.yaml .* not-rendered: .*its default values do not render")
}

func TestLintFetchesNothingAndRunsNoPlugin(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("a tool asked for %s", r.URL) }))
	defer server.Close()
	p := newPlatform(t)
	mark := filepath.Join(t.TempDir(), "ran")
	for _, script := range []string{filepath.Join(p.bin, "git"), filepath.Join(p.dir, "web", "test", "plugin.sh")} {
		must(t, os.WriteFile(script, []byte("#!/bin/sh\n: >"+mark), 0o700))
	}
	p.write("charts/service/values.schema.json", `{"$ref": "`+server.URL+`/schema.json"}`)
	p.write("web/test/prefix.yaml",
		"{apiVersion: builtin, kind: PatchTransformer, metadata: {name: a}, target: {kind: Rollout}, path: replicas.yaml}")
	p.write("web/test/replicas.yaml", "- {op: replace, path: /spec/replicas, value: 10}")
	p.edit("web/test/kustomization.yaml", "resources", "transformers: [prefix.yaml]\nresources")
	_, errs := p.lint("-f", ".")
	expectErrors(t, errs)

	p.edit("charts/service/Chart.yaml", "dependencies:", "dependencies:\n- {name: redis, version: 1.0.0, repository: "+server.URL+"}")
	_, errs = p.lint("-f", ".")
	expectErrors(t, errs, "not-rendered: the dependency redis of charts/service has not been downloaded")

	p.write("web/test/plugin.yaml", `{apiVersion: example.com/v1, kind: Secrets, metadata: {name: a,
  annotations: {config.kubernetes.io/function: "exec: {path: ./plugin.sh}"}}}`)
	for field, want := range map[string]string{
		`generators: [plugin.yaml]`:                 "Secrets is a plugin",
		`helmCharts: [{name: redis, repo: "URL"}]`:  "it needs --enable-helm",
		`bases: ["URL/team/repo.git//base?ref=v1"]`: "ref=v1 is remote",
		`configurations: ["URL/names.yaml"]`:        "names.yaml is remote",
	} {
		p.write("web/test/kustomization.yaml", "resources: [../base]\n"+strings.ReplaceAll(field, "URL", server.URL))
		_, errs = p.lint("-f", "web/test")
		expectErrors(t, errs, "not-rendered: .*"+want)
	}
	if _, err := os.Stat(mark); err == nil {
		t.Error("git or the plugin has run")
	}
}

func TestLintPassesTheKustomizationThatInstallsThePlugin(t *testing.T) {
	p := newPlatform(t)
	must(t, os.CopyFS(filepath.Join(p.dir, "install", "deploy"), os.DirFS(filepath.Join(root, "deploy"))))
	p.write("install/kustomization.yaml", "resources: [https://example.invalid/install.yaml]\ncomponents: [deploy/kustomize/plugin]")
	report, errs := p.lint("-f", "install")
	expectErrors(t, errs)
	if !strings.Contains(fmt.Sprint(report.PassedOver), "install.yaml is remote") {
		t.Errorf("got %+v", report)
	}
}
