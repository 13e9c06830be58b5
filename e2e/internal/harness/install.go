package harness

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	_ "istio.io/api/label" // Keeps the module of Istio's CRDs in go.mod.
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/toolchain"
)

const (
	argoModule  = toolchain.ArgoModule
	istioModule = "istio.io/api"
	// go.mod cannot list this one: it needs a newer Kubernetes than Argo does.
	lbcModule = "sigs.k8s.io/aws-load-balancer-controller/v3@v3.5.0"
	// v3.7.23 asks for Go 1.27, so an older go command fails even to download it.
	traefikModule = "github.com/traefik/traefik/v3@v3.7.11"
)

// loadCRDs reads the published CRDs from their projects' modules.
func (c *Cluster) loadCRDs(ctx context.Context) ([]*apiextensionsv1.CustomResourceDefinition, error) {
	var crds []*apiextensionsv1.CustomResourceDefinition
	for _, source := range []struct{ module, file string }{
		{argoModule, "manifests/install.yaml"},
		{istioModule, "kubernetes/customresourcedefinitions.gen.yaml"},
		{lbcModule, "config/crd/bases/elbv2.k8s.aws_targetgroupbindings.yaml"},
		{traefikModule, traefikCRDs},
	} {
		objects, err := c.published(ctx, source.module, source.file, "CustomResourceDefinition")
		if err != nil {
			return nil, err
		}
		for _, obj := range objects {
			crd := &apiextensionsv1.CustomResourceDefinition{}
			if err := runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, crd); err != nil {
				return nil, fmt.Errorf("%s: %w", obj.GetName(), err)
			}
			switch kind := crd.Spec.Names.Kind; {
			case kind == TargetGroupBinding.Kind:
				crds = append(crds, crd, autoModeCRD(crd))
			case source.module == argoModule, kind == VirtualService.Kind, kind == DestinationRule.Kind,
				kind == "EnvoyFilter", kind == TraefikService.Kind, kind == IngressRoute.Kind:
				crds = append(crds, crd)
			}
		}
	}
	return crds, nil
}

// autoModeCRD serves TargetGroupBinding in the API group of EKS Auto Mode, whose own CRD is not published.
func autoModeCRD(lbc *apiextensionsv1.CustomResourceDefinition) *apiextensionsv1.CustomResourceDefinition {
	crd := lbc.DeepCopy()
	crd.Spec.Group = AutoModeTargetGroupBinding.Group
	crd.Name = crd.Spec.Names.Plural + "." + crd.Spec.Group
	for _, version := range crd.Spec.Versions {
		if version.Storage {
			version.Name = AutoModeTargetGroupBinding.Version
			crd.Spec.Versions = []apiextensionsv1.CustomResourceDefinitionVersion{version}
		}
	}
	return crd
}

// installRBAC applies Argo's role, the one that our install adds for the checks, and ours for Traefik.
func (c *Cluster) installRBAC(ctx context.Context) error {
	objects, err := c.published(ctx, argoModule, "manifests/install.yaml", "ClusterRole", "ClusterRoleBinding")
	for _, component := range []string{"plugin", "traefik"} {
		shipped, readErr := readManifest(filepath.Join(c.tools.Root, "deploy", "kustomize", component, "rbac.yaml"))
		objects, err = append(objects, shipped...), errors.Join(err, readErr)
	}
	for _, obj := range objects {
		err = errors.Join(err, c.Client.Create(ctx, obj))
	}
	return err
}

// published returns the objects of some kinds from a manifest in a Go module.
func (c *Cluster) published(
	ctx context.Context, module, file string, kinds ...string,
) ([]*unstructured.Unstructured, error) {
	dir, err := c.tools.ModuleDir(ctx, module)
	if err != nil {
		return nil, err
	}
	manifest, err := os.ReadFile(filepath.Join(dir, file))
	if err != nil {
		return nil, err
	}
	// Choosing by text spares parsing megabytes of schema that are not wanted.
	var chosen []string
	for document := range strings.SplitSeq(string(manifest), "\n---\n") {
		for _, kind := range kinds {
			if strings.Contains(document, "\nkind: "+kind+"\n") {
				chosen = append(chosen, document)
			}
		}
	}
	return parseManifest(strings.Join(chosen, "\n---\n"))
}

func readManifest(path string) ([]*unstructured.Unstructured, error) {
	manifest, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return parseManifest(string(manifest))
}

func parseManifest(manifest string) ([]*unstructured.Unstructured, error) {
	var objects []*unstructured.Unstructured
	for documents := utilyaml.NewYAMLReader(bufio.NewReader(strings.NewReader(manifest))); ; {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return objects, nil
		} else if err != nil {
			return nil, err
		}
		data, err := yaml.YAMLToJSONStrict(document)
		if err != nil {
			return nil, fmt.Errorf("%w in:\n%s", err, document)
		}
		if string(data) == "null" {
			continue
		}
		obj := &unstructured.Unstructured{}
		if err := obj.UnmarshalJSON(data); err != nil {
			return nil, err
		}
		objects = append(objects, obj)
	}
}
