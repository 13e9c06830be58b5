package deploy

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/toolchain"
)

// argoFile reads a file of the Argo Rollouts version that the tests run.
func argoFile(t *testing.T, path string) string {
	t.Helper()
	tools, err := toolchain.Find(t.Context(), io.Discard)
	must(t, err)
	dir, err := tools.ModuleDir(t.Context(), toolchain.ArgoModule)
	must(t, err)
	return read(t, dir, path)
}

// kustomize builds a folder that holds the files and a copy of deploy/.
func kustomize(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	must(t, os.CopyFS(filepath.Join(dir, "deploy"), os.DirFS(filepath.Join(root, "deploy"))))
	for name, content := range files {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	return build(t, dir)
}

func build(t *testing.T, dir string) string {
	t.Helper()
	built, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(filesys.MakeFsOnDisk(), dir)
	must(t, err)
	out, err := built.AsYaml()
	must(t, err)
	return string(out)
}

// withoutCRDs saves kustomize most of its work.
func withoutCRDs(manifests string) string {
	return strings.Join(slices.DeleteFunc(strings.Split(manifests, "\n---\n"), func(manifest string) bool {
		return strings.Contains(manifest, "\nkind: CustomResourceDefinition\n")
	}), "\n---\n")
}

const ownImage = `
images:
- {name: registry.example.com/lanekeeper, newName: images.example.org/lanekeeper, newTag: v1}`

func TestComponentRegistersThePluginInArgosManifests(t *testing.T) {
	for _, file := range []string{"install.yaml", "namespace-install.yaml"} {
		t.Run(file, func(t *testing.T) {
			stock := withoutCRDs(argoFile(t, "manifests/"+file))
			c := renderedController(t, parse(t, kustomize(t, map[string]string{
				file:                 stock,
				"kustomization.yaml": "namespace: argo-rollouts\nresources: [" + file + "]\ncomponents: [deploy/kustomize/plugin]" + ownImage,
			})))
			c.check(t)
			if image := c.pod.InitContainers[0].Image; image != "images.example.org/lanekeeper:v1" {
				t.Errorf("the init container runs %s", image)
			}
			for _, mount := range renderedController(t, parse(t, stock)).pod.Containers[0].VolumeMounts {
				if !slices.Contains(c.pod.Containers[0].VolumeMounts, mount) {
					t.Errorf("the controller lost its mount %s", mount.MountPath)
				}
			}
		})
	}
}

func TestComponentKeepsThePluginsThatAreRegistered(t *testing.T) {
	const others = `{apiVersion: v1, kind: ConfigMap, metadata: {name: argo-rollouts-config}, data: {
  trafficRouterPlugins: "- name: argoproj-labs/contour\n  location: file:///contour", stepPlugins: "- name: a/b"}}`
	objects := parse(t, kustomize(t, map[string]string{
		"base/install.yaml": withoutCRDs(argoFile(t, "manifests/install.yaml")), "base/others.yaml": others,
		"base/kustomization.yaml": "resources: [install.yaml]\npatches: [{path: others.yaml}]",
		"kustomization.yaml":      "namespace: argo-rollouts\nresources: [base]\ncomponents: [deploy/kustomize/plugin]",
	}))
	plugins := renderedController(t, objects).plugins
	if len(plugins) != 2 || plugins[0].Location != "file:///contour" || plugins[1].Name != pluginName {
		t.Errorf("the router plugins are %+v", plugins)
	}
	if all := text(t, objects); !strings.Contains(all, "name: a/b") || strings.Contains(all, "lanekeeper-registration") {
		t.Error("the step plugin is gone, or the component's own ConfigMap would be applied")
	}
}

func TestGuardRendersBesideTheController(t *testing.T) {
	objects := parse(t, kustomize(t, map[string]string{
		"install.yaml": withoutCRDs(argoFile(t, "manifests/install.yaml")),
		"kustomization.yaml": "namespace: delivery\nresources: [install.yaml, deploy/guard]\n" +
			"components: [deploy/kustomize/plugin]" + ownImage,
	}))
	guard := typed[appsv1.Deployment](t, find(t, objects, "Deployment", "lanekeeper-guard"))
	pod := guard.Spec.Template.Spec
	if account := find(t, objects, "ServiceAccount", pod.ServiceAccountName); account.GetNamespace() != guard.Namespace {
		t.Errorf("the guard is in %s, and its ServiceAccount in %s", guard.Namespace, account.GetNamespace())
	}
	if got, want := pod.Containers[0].Image, renderedController(t, objects).pod.InitContainers[0].Image; got != want {
		t.Errorf("the guard runs %s, and the plugin comes from %s", got, want)
	}
	args := pod.Containers[0].Args
	if help := output(t, command(t, lanekeeper, append(args, "--help")...)); !strings.Contains(help, "lanekeeper "+args[0]+" [") {
		t.Errorf("%s is no command:\n%s", args[0], help)
	}
}

func prefixed(t *testing.T, manifests, argosReferences string) string {
	t.Helper()
	return kustomize(t, map[string]string{
		"app.yaml": manifests, "argo.yaml": argosReferences,
		"kustomization.yaml": "namePrefix: prod-\nresources: [app.yaml]\nconfigurations: [argo.yaml]\ncomponents: [deploy/kustomize/names]",
	})
}

func TestNamePrefixFollowsEveryNameOfAnObjectAndNoOther(t *testing.T) {
	wanted := read(t, "testdata", "prefixed.yaml")
	got := parse(t, prefixed(t, strings.ReplaceAll(wanted, "prod-", ""), "nameReference: []"))
	for _, want := range parse(t, wanted) {
		if got, want := text(t, find(t, got, want.GetKind(), want.GetName())), text(t, want); got != want {
			t.Errorf("got\n%s\nwant\n%s", got, want)
		}
	}
}

func TestExamplesStillPlanUnderANamePrefix(t *testing.T) {
	argosReferences := argoFile(t, "docs/features/kustomize/rollout-transform.yaml")
	for name, manifests := range examples(t) {
		if strings.Contains(manifests, "/actions.") {
			continue // Kustomize cannot rename inside an annotation.
		}
		t.Run(name, func(t *testing.T) {
			for _, routed := range plan(t, prefixed(t, manifests, argosReferences)) {
				if !strings.HasPrefix(routed.GetName(), "prod-") {
					t.Errorf("the plan writes %s %s", routed.GetKind(), routed.GetName())
				}
			}
		})
	}
}
