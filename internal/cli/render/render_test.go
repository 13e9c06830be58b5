package render

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

func TestAChartIsRenderedForEachApplicationAndNotByItself(t *testing.T) {
	checkout(t, withChart(map[string]string{
		"charts/web/prod.yaml": "a: 1", "services/cart.yaml": "a: 2", "services/web.yaml": "a: 3",
		"charts/web/.argocd-source-cart.yaml": "helm: {parameters: [{name: image.tag, value: v2}]}",
		"apps.yaml": argoApp("web", `destination: {namespace: shop}, source: {path: charts/web, helm: {releaseName: www,
  valueFiles: [prod.yaml, gone.yaml, /services/$ARGOCD_APP_NAME.yaml], ignoreMissingValueFiles: true, values: "a: 4",
  parameters: [{name: --post-renderer, value: "x,y$HOME"}, {name: b, value: "{1,2}", forceString: true}]}}`) +
			argoApp("cart", `destination: {namespace: shop}, sources: [{ref: git}, {chart: web, targetRevision: 1.2.3,
  helm: {valueFiles: [$git/services/c*.yaml], values: "a: 5", valuesObject: {a: 6}, fileParameters: [{name: f, path: prod.yaml}]}}]`),
	}))
	result := load(t, Options{})
	expectUnchecked(t, result)
	expect(t, rollouts(result), "shop/www (Application web|), shop/cart (Application cart|)")
	expect(t, told(result, "given"),
		`template | --namespace=shop | a: 1 | a: 3 | a: 4 | --set=--post-renderer=x\,y | --set-string=b={1,2} | -- | www`,
		"template | --namespace=shop | a: 2 | a: 6 | --set-literal=f=a: 1 | -- | cart")
	group := result.Environments[0][1]
	if o := group.Objects[0]; o.File != "charts/web/templates/web.yaml" || o.Line != 2 || group.Owner.File != "apps.yaml" {
		t.Errorf("the Rollout is at %s:%d, and its owner in %s", o.File, o.Line, group.Owner.File)
	}
}

func TestAKeyThatHelmPrintsTwiceIsKnown(t *testing.T) {
	checkout(t, withChart(map[string]string{"apps.yaml": argoApp("repeats", "source: {path: charts/web}")}))
	rendered := load(t, Options{}).Environments[0][1].Objects[0]
	expect(t, []string{fmt.Sprint(rendered.Repeated)}, "[[spec replicas]]")
}

func TestAHelmReleaseTakesItsValuesFromItsOwnEnvironment(t *testing.T) {
	release := helmRelease("web", `targetNamespace: shop, values: {a: 9},
  chart: {spec: {chart: ./charts/web, `+fromGit+`, valuesFiles: [common.yaml]}},
  valuesFrom: [{kind: ConfigMap, name: env}, {kind: ConfigMap, name: env, valuesKey: host, targetPath: x.host},
    {kind: ConfigMap, name: gone, optional: true}, {kind: Secret, name: db, targetPath: password}]`)
	files := withChart(map[string]string{"common.yaml": "a: 1", "apps/web.yaml": release})
	for _, env := range []string{"prod", "test"} {
		files["clusters/"+env+"/apps.yaml"] = fluxKustomization("apps", "path: ./apps")
		files["clusters/"+env+"/env.yaml"] = object("v1", "ConfigMap", "env", `data: {values.yaml: "a: `+env+`", host: "'1'"}`)
	}
	checkout(t, files)
	result := load(t, Options{})
	expectUnchecked(t, result, "apps/web.yaml:1 [] .*Secret db", "apps/web.yaml:1 [] .*Secret db")
	expect(t, rollouts(result), "shop/shop-web (HelmRelease web|prod)", "shop/shop-web (HelmRelease web|test)")
	const given = "template | --namespace=shop | a: 1 | a: %s | a: 9 | --set-string=x.host=1 | --set=password=unknown | -- | shop-web"
	expect(t, told(result, "given"), fmt.Sprintf(given, "prod"), fmt.Sprintf(given, "test"))
	expect(t, told(result, "files")[:1], "Chart.yaml templates/web.yaml")
}

func TestValuesRenderAChartOnceForEachMatch(t *testing.T) {
	checkout(t, withChart(map[string]string{
		"all.yaml": "a: 1", "envs/a.yaml": "setWeight: 2", "envs/b.yaml": "setWeight: 3", "forgotten.yaml": "setWeight: 4",
		"charts/web/ci/values.yaml": "setWeight: 5", "charts/web/tests/web_test.yaml": "tests: [{set: {setWeight: 6}}]",
	}))
	result := load(t, Options{Values: []string{"all.yaml", "envs/*.yaml"}, Namespace: "shop"})
	expectUnchecked(t, result, "forgotten.yaml:1 [not-rendered] .*nothing was rendered with it")
	expect(t, rollouts(result),
		"shop/web (|charts/web with all.yaml and envs/a.yaml)", "shop/web (|charts/web with all.yaml and envs/b.yaml)")
	expect(t, told(result, "given")[1:], "template | --namespace=shop | a: 1 | setWeight: 3 | -- | web")
	expectUnchecked(t, load(t, Options{Values: []string{"none/*"}}), "matches 0 files")
	expectUnchecked(t, load(t, Options{Values: []string{"all.yaml"}, Paths: []string{"all.yaml"}}), "[not-rendered] --values was not used")
}

func TestLocalDependenciesAreAddedInPlaceOfTheirArchives(t *testing.T) {
	checkout(t, withChart(map[string]string{
		"charts/web/Chart.yaml": `{name: web,
  dependencies: [{name: lib, repository: "file://../lib"}, {name: packed}, {name: sub}]}`,
		"charts/web/charts/packed-1.0.0.tgz": "", "charts/web/charts/lib-0.1.0.tgz": "", "charts/web/charts/dir/Chart.yaml": "name: sub",
		"charts/lib/Chart.yaml": "name: lib", "charts/unused/Chart.yaml": "{name: unused, type: library}",
	}))
	result := load(t, Options{})
	expectUnchecked(t, result)
	expect(t, told(result, "files"),
		"Chart.yaml charts/dependency0/Chart.yaml charts/dir/Chart.yaml charts/packed-1.0.0.tgz templates/web.yaml values.yaml")
}

func TestARemoteDependencyIsToldOnceAndIsAnErrorOnlyWithASignOfARollout(t *testing.T) {
	for template, want := range map[string]string{"kind: Job": "[]", "kind: Rollout": "[not-rendered]"} {
		checkout(t, withChart(map[string]string{
			"charts/web/Chart.yaml":         `{name: web, dependencies: [{name: redis, repository: "oci://example.invalid"}]}`,
			"charts/web/templates/web.yaml": template,
			"apps.yaml":                     argoApp("a", "source: {path: charts/web}") + argoApp("b", "source: {path: charts/web}"),
		}))
		expectUnchecked(t, load(t, Options{}), want+" the dependency redis of charts/web .*; run helm dependency build")
	}
}

func TestAnApplicationThatDoesNotParseIsAnError(t *testing.T) {
	checkout(t, map[string]string{"app.yaml": "kind: Application\nspec: [", "other.yaml": "a: [", "web.yaml": rollout("web")})
	expectUnchecked(t, load(t, Options{}), "app.yaml:. [unreadable-file]")
}

func TestTheApplicationsBesideARemoteBaseAreFollowed(t *testing.T) {
	checkout(t, withChart(map[string]string{
		"argocd/kustomization.yaml": "resources: [https://example.invalid/install.yaml, app.yaml]",
		"argocd/app.yaml":           argoApp("cart", "source: {path: charts/web}"),
	}))
	result := load(t, Options{})
	expectUnchecked(t, result, "argocd/kustomization.yaml:1 [] .*install.yaml is remote")
	expect(t, rollouts(result), "default/cart (Application cart|)")
}

func TestEnvironments(t *testing.T) {
	to := func(name, path, destination string) string {
		return argoApp(name, "source: {path: "+path+"}, destination: {"+destination+"}")
	}
	for name, c := range map[string]struct {
		files map[string]string
		want  []string
	}{
		"by cluster": {
			map[string]string{"a/1.yaml": to("a", "web", "name: prod") + to("b", "web", "name: test"), "b/2.yaml": to("c", "cart", "name: prod")},
			[]string{"web (Application a|prod), cart (Application c|prod)", "web (Application b|test)"},
		},
		"one cluster has two names": {
			map[string]string{"a.yaml": to("a", "web", "name: in-cluster") + to("b", "cart", "server: 'https://kubernetes.default.svc'")},
			[]string{"web (Application a|), cart (Application b|)"},
		},
		"an Argo CD in each cluster": {
			map[string]string{
				"a/prod/app.yaml": to("a", "web", ""), "a/test/app.yaml": to("a", "web", ""),
				"b/prod.yaml": to("b", "cart", ""), "b/test.yaml": to("b", "cart", ""),
			},
			[]string{"web (Application a|prod), cart (Application b|prod)", "web (Application a|test), cart (Application b|test)"},
		},
		"the same Rollout from two directories": {
			map[string]string{"prod/a.yaml": to("a", "web", "") + to("c", "cart", ""), "test/b.yaml": to("b", "web", "")},
			[]string{"web (Application a|prod), cart (Application c|prod)", "web (Application b|test)"},
		},
		"an app of apps that manages itself": {
			map[string]string{"apps/root.yaml": to("root", "apps", ""), "apps/a.yaml": to("a", "web", "namespace: shop")},
			[]string{"shop/web (Application a|), cart (|)"},
		},
		"an Application beside its objects": {
			map[string]string{"web/app.yaml": to("a", "web", "namespace: shop")},
			[]string{"cart (|), shop/web (Application a|)"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			c.files["web/web.yaml"], c.files["cart/cart.yaml"] = rollout("web"), rollout("cart")
			checkout(t, c.files)
			result := load(t, Options{})
			expectUnchecked(t, result)
			expect(t, rollouts(result), c.want...)
		})
	}
}

func TestADirectoryIsReadAsArgoCDReadsIt(t *testing.T) {
	for directory, want := range map[string]string{
		"{}":                                  "a b",
		"{recurse: true}":                     "a b c",
		"{recurse: true, exclude: '{a,b}.*'}": "c",
		"{recurse: true, include: '*.yaml'}":  "a c",
	} {
		checkout(t, map[string]string{
			"app.yaml": argoApp("app", "source: {path: d, directory: "+directory+"}"),
			"d/a.yaml": "{kind: Rollout, x: a}", "d/b.yml": "{kind: Rollout, x: b}", "d/e/c.yaml": "{kind: Rollout, x: c}",
		})
		expect(t, told(load(t, Options{Paths: []string{"app.yaml"}}), "x"), strings.Fields(want)...)
	}
}

func TestFluxVariablesAreFilledIn(t *testing.T) {
	checkout(t, map[string]string{
		"flux.yaml": object("v1", "ConfigMap", "vars", "data: {weight: '20', host: a}") +
			fluxKustomization("known", `path: web, targetNamespace: a,
  postBuild: {substitute: {host: b}, substituteFrom: [{kind: ConfigMap, name: vars}]}`) +
			fluxKustomization("unknown", "path: web, targetNamespace: b, postBuild: {substituteFrom: [{kind: Secret, name: vars}]}"),
		"web/web.yaml": object("v1", "Rollout", "web", `spec: {strategy: ["${weight}", "${host}", "${port:=80}"], script: "$${x}"}`),
	})
	result := load(t, Options{})
	expectUnchecked(t, result, `flux.yaml:6 [not-rendered] the strategy of Rollout b/web has the variable ..weight`)
	expect(t, told(result, "spec"), "map[script:${x} strategy:[20 b 80]]", "map[script:${x} strategy:[${weight} ${host} 80]]")
}

func TestWhatCannotBeRenderedIsAnErrorOnlyWithASignOfARollout(t *testing.T) {
	set := func(source string) string {
		return object("argoproj.io/v1alpha1", "ApplicationSet", "set", "spec: {template: {spec: {source: {"+source+"}}}}")
	}
	const local, remote = "chart: {spec: {chart: charts/web, " + fromGit + "}}", "chart: {spec: {chart: x, sourceRef: {kind: HelmRepository}}}"
	for owner, want := range map[string]string{
		argoApp("a", "source: {chart: redis, helm: {values: 'replicas: 1'}}"):                         "[] the chart redis",
		argoApp("a", "source: {chart: x, helm: {parameters: [{name: rollout.enabled}]}}"):             "[not-rendered] the chart x",
		argoApp("a", "sources: [{ref: v}, {chart: x, helm: {valueFiles: [$v/ours/values.yaml]}}]"):    "[not-rendered] the chart x",
		argoApp("a", "source: {chart: web, targetRevision: 1.0.0}"):                                   "[not-rendered] the chart web",
		argoApp("a", "source: {path: typo, repoURL: 'https://example.invalid/team/repo'}"):            "[not-rendered] typo: file",
		argoApp("a", "source: {path: updated}"):                                                       "[not-rendered] .*source.yaml was not",
		argoApp("a", "source: {path: elsewhere}"):                                                     "[] the path elsewhere",
		argoApp("a", "source: {path: ., repoURL: 'https://example.invalid/other.git'}"):               "[] the path . ",
		argoApp("a", "source: {path: elsewhere}, ignoreDifferences: [{kind: Rollout}]"):               "[not-rendered] the path elsewhere",
		argoApp("a", "source: {path: theirs, plugin: {}}"):                                            "[] a config management plugin",
		argoApp("a", "source: {path: ours, plugin: {}}"):                                              "[not-rendered] a config management",
		argoApp("a", "source: {path: jsonnet}"):                                                       "[not-rendered] jsonnet/a.jsonnet is",
		argoApp("a", "source: {path: charts/web, helm: {valueFiles: ['https://example.invalid/a']}}"): "[not-rendered] the values file",
		argoApp("a", "source: {path: charts/web, helm: {valueFiles: [typo.yaml]}}"):                   "[not-rendered] charts/web/typo.yaml",
		argoApp("a", "source: {path: [charts]}"):                                                      "[not-rendered] it does not decode",

		set("path: charts/web, helm: {valueFiles: ['{{name}}.yaml']}"):  "[not-rendered] its Applications were not generated",
		set("chart: x, helm: {valueFiles: ['$v/ours/{{name}}.yaml']}"):  "[not-rendered] its Applications",
		set("chart: x, helm: {valueFiles: ['$v/theirs/{{name}}.yml']}"): "[] its Applications",
		set("path: 'ours/{{name}}', kustomize: {}"):                     "[not-rendered] its Applications",
		set("path: 'charts/{{name}}'"):                                  "[] its Applications",

		helmRelease("a", remote):                                                                         "[] the chart x",
		helmRelease("a", remote+", values: {canary: {steps: []}}"):                                       "[not-rendered] the chart x",
		helmRelease("a", local+", valuesFrom: [{kind: ConfigMap, name: gone}]"):                          "[not-rendered] .*ConfigMap gone",
		helmRelease("a", local+", postRenderers: [{target: {kind: TraefikService}}]"):                    "[not-rendered] its postRenderers",
		helmRelease("a", local+", postRenderers: [{target: {kind: IngressRoute}}]"):                      "[not-rendered] its postRenderers",
		helmRelease("a", local+", postRenderers: [{kustomize: {images: []}}]"):                           "[] its postRenderers",
		helmRelease("a", local+", postRenderers: [{kustomize: {patches: [{target: {kind: Service}}]}}]"): "[not-rendered] its postRenderers",
	} {
		checkout(t, withChart(map[string]string{
			"owner.yaml": owner, "ours/values.yaml": "trafficRouting: {}", "theirs/a.yml": "size: 1 # no trafficRouting",
			"updated/.argocd-source.yaml": "helm: {parameters: [{name: canary.weight, value: '1'}]}",
			"jsonnet/a.jsonnet":           "{kind: 'Rollout'}", ".git/config": "[remote \"origin\"]\n\turl = git@example.invalid:team/repo.git",
		}))
		expectUnchecked(t, load(t, Options{Paths: []string{"owner.yaml", "charts"}}), "owner.yaml:1 "+want)
	}
}

func TestTheValuesThatInstallThePluginAreNoSignOfARollout(t *testing.T) {
	paths, _ := filepath.Glob("../../../deploy/helm/*.yaml")
	for _, path := range paths {
		data, err := os.ReadFile(path)
		must(t, err)
		if sign := anySign.Find(data); sign != nil {
			t.Errorf("%s has %q", path, sign)
		}
	}
	if len(paths) == 0 {
		t.Error("found no values file")
	}
}

func TestTemplatesOutsideAChartAreErrorsIfTheyHaveARollout(t *testing.T) {
	checkout(t, map[string]string{
		"a.tpl": "kind: Rollout", "b.yaml": "kind: Rollout\n{{ toYaml .Values.spec }}\n", "c.yaml": "kind: Job\n{{ .Values.x }}\n",
		"d.tpl": "kind: Job", "e.yaml": rollout("web"),
	})
	expectUnchecked(t, load(t, Options{}), "a.tpl:1 [not-rendered]", "b.yaml:2 [not-rendered]")
	expectUnchecked(t, load(t, Options{Exclude: []string{"[ab].*"}}))
	expectUnchecked(t, load(t, Options{Exclude: []string{"[abe].*", "c.yaml"}}), "holds no .yaml")
}

func TestNothingOutsideTheRepositoryReachesHelm(t *testing.T) {
	helm := func(fields string) string { return argoApp("a", "source: {path: charts/web, helm: {"+fields+"}}") }
	const outside = "leads out of the repository"
	for _, c := range []struct{ file, text, want string }{
		{"app.yaml", helm("valueFiles: [../../../secret.yaml]"), outside},
		{"app.yaml", helm("valueFiles: [/../secret.yaml], ignoreMissingValueFiles: true"), outside},
		{"app.yaml", helm("valueFiles: [/.git/config]"), outside},
		{"app.yaml", helm("valueFiles: [/link]"), outside},
		{"app.yaml", helm("fileParameters: [{name: a, path: /link}]"), outside},
		{"app.yaml", argoApp("a", "source: {path: ..}"), outside},
		{"app.yaml", helmRelease("a", "chart: {spec: {chart: charts/web, valuesFiles: [link], "+fromGit+"}}"), outside},
		{"charts/web/templates/a.yaml", "-> ../../../../secret.yaml", outside},
		{"charts/web/templates/loop", "-> .", "past the limit"},
		{"charts/web/Chart.yaml", `{name: web, dependencies: [{name: a, repository: "file://../../.."}]}`, outside},
		{"charts/web/Chart.yaml", `{name: web, dependencies: [{name: a, repository: "file://."}]}`, "past the limit"},
	} {
		files := withChart(map[string]string{c.file: c.text, "link": "-> ../secret.yaml", ".git/config": "token: hunter2"})
		checkout(t, files)
		given := "charts"
		if c.file == "app.yaml" {
			given = c.file
		}
		result := load(t, Options{Paths: []string{given}})
		expectUnchecked(t, result, "[not-rendered] .*"+c.want)
		expect(t, rollouts(result))
	}
	checkout(t, withChart(map[string]string{"prod.yaml": "-> ../secret.yaml"}))
	expectUnchecked(t, load(t, Options{}), "prod.yaml:1 [unreadable-file] .*"+outside)
	expectUnchecked(t, load(t, Options{Paths: []string{"charts"}, Values: []string{"*.yaml"}}), "prod.yaml:1 .*"+outside)
}

func TestAToolGetsNoCredentialAndLeavesNoFile(t *testing.T) {
	checkout(t, withChart(map[string]string{}))
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	for _, name := range []string{"KUBECONFIG", "HELM_KUBETOKEN", "HELM_PLUGINS", "GITHUB_TOKEN", "KUBERNETES_SERVICE_HOST"} {
		t.Setenv(name, "hunter2")
	}
	if env := told(load(t, Options{}), "env")[0]; strings.Contains(env, "hunter2") || !strings.Contains(env, "KUBECONFIG="+os.DevNull) {
		t.Errorf("helm got %s", env)
	}
	if left, _ := os.ReadDir(temp); len(left) > 0 {
		t.Errorf("%v is left", left)
	}
}

func TestAToolThatFailsFloodsHangsOrIsMissingIsAnError(t *testing.T) {
	app := func(name string) string {
		return argoApp(name, "source: {path: charts/web, helm: {valueFiles: [values.yaml]}}")
	}
	checkout(t, withChart(map[string]string{"a.yaml": app("fails") + app("floods"), "b.yaml": app("hangs")}))
	expectUnchecked(t, load(t, Options{Paths: []string{"a.yaml"}}),
		"charts/web/templates/web.yaml:7 [not-rendered] helm template failed: execution .* charts/web/values.yaml lacks a host;",
		"a.yaml:3 [not-rendered] helm template failed: it printed over 32 MiB")

	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	result := Load(ctx, Options{Paths: []string{"b.yaml"}, Keep: func(resource.Object) bool { return true }})
	expectUnchecked(t, result, "b.yaml:1 [not-rendered] helm template failed: context deadline")

	t.Setenv("PATH", t.TempDir())
	must(t, os.WriteFile("kustomization.yaml", []byte("namePrefix: a-"), 0o600))
	expectUnchecked(t, load(t, Options{}), "[not-rendered] kustomize is not on PATH", "[not-rendered] helm is not on PATH")
}

func TestAFieldIsPlacedWhereItsValueWasWritten(t *testing.T) {
	built, _ := resource.Parse([]byte(`{"spec": {"name": "web", "steps": [{"setWeight": 20}, {"setWeight": 160}, {"pause": {}}], "port": 8}}`))
	text := func(name, text string) passage { return wholeFile(&file{name: name, data: []byte(text)}) }
	template := text("template", "kind: Rollout\nspec:\n  name: web\n  port: {{ .Values.p }}\n  steps: {{ toYaml .Values.steps }}")
	values := []passage{text("prod", "# setWeight: 160\nsteps:\n- setWeight: 20\n- setWeight: 160\nn: web"), text("defaults", "q: 80\np: 8")}
	original, err := text("base", "kind: Rollout\nspec:\n  name: web\n  steps:\n  - setWeight: 20\n  - setWeight: 60").objects(nil)
	must(t, err)
	patches := []passage{text("patch", "- op: replace\n  value: 160\n- value: web")}
	for path, want := range map[string]string{
		"spec.name": "template:3 base:3", "spec.steps.1": "prod:4 patch:2", "spec.port": "defaults:2 base:2",
		"spec.steps.2": "template:5 base:4",
	} {
		file, line := locateInChart(built, strings.Split(path, "."), template, values)
		other, otherLine := locateInOverlay(built, strings.Split(path, "."), original[0], patches)
		expect(t, []string{fmt.Sprintf("%s:%d %s:%d", file, line, other, otherLine)}, want)
	}
}

func readTop(t *testing.T) *kustomization {
	t.Helper()
	repo, err := newRepository([]string{"."}, nil)
	must(t, err)
	return repo.readKustomization(repo.top, overrides{})
}

// everyPath has each way in which a kustomization names a file or directory.
var everyPath = []string{
	"resources: [X]", "Reſources: [X]", "bases: [X]", "components: [X]", "crds: [X]", "configurations: [X]", "openapi: {path: X}",
	"patches: [{PATH: X}]", "patchesJson6902: [{path: X}]", "patchesStrategicMerge: [X]", "replacements: [{path: X}]",
	"configMapGenerator: [{files: [X]}]", "secretGenerator: [{envs: [X]}]", "secretGenerator: [{env: X}]",
	"generators: [X]", "transformers: [X]", "validators: [X]", "transformers: [patch.yaml]", "transformers: [list.yaml]",
	"<<: {resources: [X]}", `"<<": {resources: [X]}`,
}

// naming is a kustomization in which a field names a path.
func naming(field, path string) map[string]string {
	files := map[string]string{
		"kustomization.yaml": field, "link": "-> ../secret.yaml",
		"patch.yaml": "{apiVersion: builtin, kind: PatchTransformer, path: X}",
		"list.yaml":  "{apiVersion: builtin, kind: List, items: [{paths: [X]}, {targetFilePath: X}]}",
	}
	for name, text := range files {
		files[name] = strings.ReplaceAll(text, "X", path)
	}
	return files
}

func TestAKustomizationWithARemotePartIsNotBuilt(t *testing.T) {
	for _, field := range everyPath {
		for _, url := range []string{"'https://example.invalid/a'", "git@example.invalid:a/b", "GitHub.com/invalid/b"} {
			checkout(t, naming(field, url))
			if err := readTop(t).unsupported; err == nil || !strings.Contains(err.Error(), "is remote") {
				t.Errorf("%s with %s gave %v", field, url, err)
			}
		}
	}
}

func TestAKustomizationCannotLeaveTheRepository(t *testing.T) {
	for _, field := range everyPath {
		for _, path := range []string{"../secret.yaml", "link", "/", ".git/config", strings.Repeat("../", 30) + "a"} {
			checkout(t, naming(field, path))
			if err := readTop(t).err; err == nil || !strings.Contains(err.Error(), "leads out of the repository") {
				t.Errorf("%s with %s gave %v", field, path, err)
			}
		}
	}
}

func TestAKustomizationWithAPluginIsAnErrorOnlyWithASignOfARollout(t *testing.T) {
	for field, want := range map[string]string{
		"generators: [exec.yaml]":                             "[] exec is a plugin",
		"generators: [exec.yaml]\nresources: [../web.yaml]":   "[not-rendered] exec is a plugin",
		"transformers: ['{apiVersion: builtin}']":             "[] one of its transformers is not a plain file",
		"helmCharts: [{name: a}]":                             "[] it needs --enable-helm",
		"helmCharts: [{name: a, valuesFile: ../values.yaml}]": "[not-rendered] it needs --enable-helm",
	} {
		checkout(t, map[string]string{
			"k/kustomization.yaml": field, "k/exec.yaml": "{apiVersion: example.invalid/v1, kind: exec}",
			"web.yaml": rollout("web"), "values.yaml": "rollout: {enabled: true}",
		})
		expectUnchecked(t, load(t, Options{}), "k/kustomization.yaml:1 "+want)
	}
}
