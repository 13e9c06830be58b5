package deploy

import (
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const (
	routingPointer = "/spec/strategy/canary/trafficRouting"
	nginxBlock     = "nginx: {stableIngress: web}"
	albBlock       = "alb: {ingress: web, servicePort: 80}"
	doesNotApply   = "after the move, kubectl kustomize failed"
	gatewayBlock   = "plugins: {argoproj-labs/gatewayAPI: {httpRoute: web}}"
)

// rolloutWith is the Rollout web with some fields of its canary strategy, or a merge patch for it.
func rolloutWith(fields string) string {
	return "apiVersion: argoproj.io/v1alpha1\nkind: Rollout\nmetadata: {name: web}\nspec:\n  strategy:\n    canary: {" + fields + "}\n"
}

func mergeRouting(blocks string) string { return rolloutWith("trafficRouting: {" + blocks + "}") }

func inlinePatch(text string) string {
	return "patches:\n- target: {kind: Rollout}\n  patch: |\n    " + strings.ReplaceAll(text, "\n", "\n    ") + "\n"
}

// overlayCase is the overlay prod. In its texts, /> and .> stand for the path of trafficRouting.
type overlayCase struct {
	// base is the content of the base's trafficRouting, and prod the rest of the overlay's kustomization.
	base, prod string
	files      map[string]string
	// held is part of the reason for which nothing may change.
	held string
}

// write makes a repository in which dev shares the base with prod, and cart shares only a file that has no routing.
func (c overlayCase) write(t *testing.T) (dir string) {
	dir = t.TempDir()
	whole := func(blocks string) string {
		return rolloutWith("stableService: web-stable, canaryService: web-canary, trafficRouting: {" + blocks + "}")
	}
	files := map[string]string{
		"common/kustomization.yaml": "resources: [ingress.yaml]\n",
		"common/ingress.yaml":       "{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: web}}\n",
		"base/kustomization.yaml":   "resources: [web.yaml, ../common]\n",
		"base/web.yaml":             whole(c.base),
		"cart/kustomization.yaml":   "resources: [cart.yaml, ../common]\n",
		"cart/cart.yaml":            whole(nginxBlock),
		"dev/kustomization.yaml":    "resources: [../base]\npatches: [{path: merge.yaml}]\n",
		"dev/merge.yaml":            mergeRouting("istio: {virtualService: {name: dev}}"),
		"prod/kustomization.yaml":   "resources: [../base]\n" + c.prod,
	}
	maps.Copy(files, c.files)
	for name, content := range files {
		content = strings.NewReplacer("/>", routingPointer, ".>", "spec.strategy.canary.trafficRouting").Replace(content)
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	must(t, os.CopyFS(filepath.Join(dir, "names"), os.DirFS(filepath.Join(root, "deploy", "kustomize", "names"))))
	return dir
}

// contents joins the files of a repository, apart from cart's.
func contents(t *testing.T, dir string) (all string) {
	must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && entry.Name() != "cart.yaml" {
			all += read(t, path)
		}
		return err
	}))
	return all
}

// withKubectl is a command of lanekeeper that finds the pinned kubectl.
func withKubectl(t *testing.T, args ...string) *exec.Cmd {
	kubectl, err := filepath.Abs(findKubectl(t))
	must(t, err)
	cmd := command(t, lanekeeper, args...)
	cmd.Env = []string{"PATH=" + filepath.Dir(kubectl)}
	return cmd
}

// migrate checks that each overlay builds the migration of what it built before, or that no file of it has changed.
func (c overlayCase) migrate(t *testing.T, dir string, flags ...string) {
	overlays, files := []string{"base", "dev", "prod", "cart"}, contents(t, dir)
	built := map[string]string{}
	for _, name := range overlays {
		built[name] = build(t, filepath.Join(dir, name))
	}
	args := append([]string{"migrate"}, flags...)
	out, err := withKubectl(t, append(args, "-w", "-f", dir)...).CombinedOutput()
	_, list, _ := strings.Cut(string(out), "Edit by hand:\n")
	if c.held != "" {
		if overlays = []string{"cart"}; err == nil || !strings.Contains(list, c.held) || contents(t, dir) != files {
			t.Errorf("want no change because of %q, got %v:\n%s", c.held, err, out)
		}
	} else if err != nil || list != "" || strings.Contains(string(out), "base too") {
		t.Fatalf("got %v:\n%s", err, out)
	}
	for _, name := range overlays {
		got, want := text(t, parse(t, build(t, filepath.Join(dir, name)))), text(t, parse(t, filter(t, built[name], args...)))
		if got != want {
			t.Errorf("%s builds\n%s\nwant\n%s", name, got, want)
		}
	}
}

func TestEveryOverlayBuildsTheMigrationOfWhatItBuiltOrIsLeftAlone(t *testing.T) {
	const (
		replace      = "- {op: replace, path: />/nginx/stableIngress, value: prod}"
		inFile       = "patches: [{path: ops.yaml, target: {kind: Rollout, name: w.*}}]\n"
		replacement  = "source: {kind: Ingress}\ntargets:\n- select: {kind: Rollout}\n  options: {create: true}\n  fieldPaths:\n  - "
		prefix       = "namePrefix: prod-\nconfigurations: [argo.yaml]\n"
		theirs       = "/>/plugins/argoproj-labs~1gatewayAPI"
		wildcardStep = "steps: [{setHeaderRoute: {name: qa, match: [{headerName: user, headerValue: {exact: qa-*}}]}}]"
	)
	argo := map[string]string{"prod/argo.yaml": argoFile(t, "docs/features/kustomize/rollout-transform.yaml")}
	for name, c := range map[string]overlayCase{
		"inline":      {base: nginxBlock, prod: inlinePatch(replace)},
		"a YAML file": {base: nginxBlock, prod: inFile, files: map[string]string{"prod/ops.yaml": replace}},
		"a JSON file": {
			base: albBlock, prod: "patchesJson6902: [{path: ops.json, target: {kind: Rollout, name: web}}]",
			files: map[string]string{"prod/ops.json": `[{"op": "copy", "from": "/>/alb/ingress", "path": "/>/alb/rootService"}]`},
		},
		"replace adds a key": {base: albBlock, prod: inlinePatch("- {op: replace, path: />/alb/rootService, value: root}")},
		"renamed keys": {
			base: gatewayBlock,
			prod: inlinePatch("- {op: replace, path: " + theirs + "/httpRoute, value: prod}\n- {op: add, path: " + theirs + "/settle, value: 5s}"),
		},
		"another router": {
			base: nginxBlock, prod: inlinePatch("- {op: remove, path: />/nginx}\n- {op: add, path: />/alb, value: {ingress: a, servicePort: 80}}"),
		},
		"a whole value":         {base: nginxBlock, prod: inlinePatch("- {op: replace, path: />, value: {" + albBlock + "}}")},
		"an inline merge patch": {base: nginxBlock, prod: inlinePatch(mergeRouting("nginx: null, " + albBlock))},
		"a replacement": {
			base: nginxBlock, prod: "replacements: [{path: copy.yaml}]",
			files: map[string]string{"prod/copy.yaml": replacement + ".>.nginx.additionalIngressAnnotations.canary-by-cookie"},
		},
		"an inline replacement": {
			base: gatewayBlock,
			prod: "replacements:\n- " + strings.ReplaceAll(replacement, "\n", "\n  ") + ".>.plugins.argoproj-labs/gatewayAPI.namespace",
		},
		"a component": {
			base: nginxBlock, prod: "components: [../public]",
			files: map[string]string{"public/Kustomization": "kind: Component\n" + inlinePatch(replace)},
		},
		"a transformer": {
			base: nginxBlock, prod: "transformers: [patch.yaml]", files: map[string]string{
				"prod/patch.yaml": "{apiVersion: builtin, kind: PatchTransformer, metadata: {name: a}, path: ops.yaml, target: {kind: Rollout}}",
				"prod/ops.yaml":   replace,
			},
		},
		"a prefix": {
			base: nginxBlock, files: argo,
			prod: prefix + "components: [../names]\n" + inlinePatch("- {op: test, path: />/nginx/stableIngress, value: web}"),
		},
		"a prefix and a root Service": {
			base: "alb: {ingress: web, servicePort: 80, rootService: root}", prod: prefix + "components: [../names]", files: map[string]string{
				"prod/argo.yaml":      argo["prod/argo.yaml"],
				"common/ingress.yaml": "{apiVersion: v1, kind: Service, metadata: {name: root}}",
			},
		},

		"a prefix without the component": {base: nginxBlock, prod: prefix, files: argo, held: "deploy/kustomize/names"},
		"a first router": {
			base: "managedRoutes: []", prod: inlinePatch("- {op: add, path: />/nginx, value: {stableIngress: web}}"), held: doesNotApply,
			files: map[string]string{"dev/merge.yaml": mergeRouting("smi: {}")},
		},
		"no router is left":  {base: nginxBlock + ", smi: {}", prod: inlinePatch("- {op: remove, path: />/nginx}"), held: "in place of nothing"},
		"a null leaves none": {base: nginxBlock, prod: inlinePatch(mergeRouting("nginx: null, smi: {}")), held: "in place of nothing"},
		"plugins are replaced": {
			base: nginxBlock, prod: inlinePatch("- {op: add, path: />/plugins, value: {a/b: {}}}"), held: "would be nothing",
		},
		"a wildcard in a patched step": {base: albBlock, prod: inlinePatch(rolloutWith(wildcardStep)), held: "canary.steps would be"},
		"a patch that is not read": {
			base: nginxBlock, prod: strings.Replace(inFile, ".yaml", ".patch", 1), files: map[string]string{"prod/ops.patch": replace},
			held: doesNotApply,
		},
		"a patch that cannot be edited": {
			base: nginxBlock, prod: "patches: [{path: merge.yaml}]", held: "it needs the edit of",
			files: map[string]string{"prod/merge.yaml": mergeRouting("<<: {" + albBlock + "}")},
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir := c.write(t)
			c.migrate(t, dir)
			if c.held == "" {
				c.migrate(t, dir, "--reverse")
			}
		})
	}
}

func TestMigrateLeavesABaseUntilEveryPatchOfItCanFollow(t *testing.T) {
	const (
		patch   = "patches: [{target: {kind: Rollout}, patch: '- {op: replace, path: />/nginx/stableIngress, value: prod}'}]"
		fromGit = "sourceRef: {kind: GitRepository, name: repo}"
	)
	for name, c := range map[string]struct{ file, text, given string }{
		"an overlay elsewhere in the checkout": {"other/kustomization.yaml", "resources: [../cart]\n" + patch, "cart"},
		"an Application": {
			"app.yaml", "{apiVersion: argoproj.io/v1alpha1, kind: Application, spec: {source: {path: cart, kustomize: {" + patch + "}}}}", ".",
		},
		"a Flux Kustomization": {
			"app.yaml",
			"{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, spec: {path: cart, " + fromGit + ", " + patch + "}}", ".",
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir := overlayCase{base: nginxBlock, files: map[string]string{c.file: c.text, ".git/HEAD": ""}}.write(t)
			migrate := func() (out []byte, moved bool, err error) {
				out, err = withKubectl(t, "migrate", "-w", "-f", filepath.Join(dir, c.given)).CombinedOutput()
				return out, strings.Contains(read(t, dir, "cart", "cart.yaml"), "lanekeeper"), err
			}
			if out, moved, err := migrate(); err == nil || moved || !strings.Contains(string(out), doesNotApply) {
				t.Fatalf("got %v:\n%s", err, out)
			}
			byHand := strings.Replace(read(t, dir, c.file), "/nginx/", "/plugins/lanekeeper~1router/nginx/", 1)
			must(t, os.WriteFile(filepath.Join(dir, c.file), []byte(byHand), 0o600))
			if out, moved, err := migrate(); err != nil || !moved {
				t.Errorf("after the edit by hand, got %v:\n%s", err, out)
			}
		})
	}
}

func TestGoingBackLeavesAnOverlayWhoseKeysTheBuiltInsSpellOtherwise(t *testing.T) {
	const base = "plugins: {lanekeeper/router: {alb: {ingress: web, servicePort: 80, additionalIngresses: [b]}}}"
	for _, prod := range []string{
		inlinePatch("- {op: add, path: />/plugins/lanekeeper~1router/alb/additionalIngresses/-, value: c}"),
		"replacements: [{source: {kind: Ingress}, targets: [{select: {kind: Rollout}, fieldPaths: [.>.plugins.lanekeeper/router.alb.ingress]}]}]",
	} {
		c := overlayCase{base: base, prod: prod, held: doesNotApply}
		c.migrate(t, c.write(t), "--reverse")
	}
}
