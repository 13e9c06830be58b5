package harness

import (
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	rolloutsv1 "github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/jsonpath"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/fakelbc"
)

// Kind is a kind of object.
type Kind = schema.GroupVersionKind

// The kinds that tests read and edit.
var (
	Service                    = Kind{Version: "v1", Kind: "Service"}
	Ingress                    = Kind{Group: "networking.k8s.io", Version: "v1", Kind: "Ingress"}
	VirtualService             = Kind{Group: "networking.istio.io", Version: "v1", Kind: "VirtualService"}
	DestinationRule            = Kind{Group: "networking.istio.io", Version: "v1", Kind: "DestinationRule"}
	TargetGroupBinding         = Kind{Group: "elbv2.k8s.aws", Version: "v1beta1", Kind: "TargetGroupBinding"}
	AutoModeTargetGroupBinding = Kind{Group: "eks.amazonaws.com", Version: "v1", Kind: "TargetGroupBinding"}
	ReplicaSet                 = Kind{Group: "apps", Version: "v1", Kind: "ReplicaSet"}
	RolloutKind                = Kind{Group: "argoproj.io", Version: "v1alpha1", Kind: "Rollout"}
)

// The field managers of a test's writes.
const (
	ApplyManager = "gitops"
	PatchManager = "another-controller"
)

// Namespace is one test's part of the cluster.
type Namespace struct {
	Name string

	t          TB
	ctx        context.Context
	cluster    *Cluster
	client     client.Client
	controller *Controller
}

// Namespace makes a namespace for the shared controller, which starts at the first call.
// It runs with --aws-verify-target-group, and its plugin with no flags.
func (c *Cluster) Namespace(t TB) *Namespace {
	t.Helper()
	shared, err := c.shared()
	must(t, err)
	return shared.Namespace(t)
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// Namespace makes a namespace whose Rollouts belong to this controller.
func (c *Controller) Namespace(t TB) *Namespace {
	t.Helper()
	title := notInName.ReplaceAllString(strings.ToLower(strings.TrimPrefix(t.Name(), "Test")), "")
	name := fmt.Sprintf("%.16s-%04d", title, c.cluster.serial.Add(1))
	must(t, c.cluster.Client.Create(context.Background(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}))
	return c.open(t, name)
}

func (c *Controller) open(t TB, name string) *Namespace {
	ns := &Namespace{
		Name:       name,
		t:          t,
		ctx:        context.Background(),
		cluster:    c.cluster,
		client:     client.NewNamespacedClient(c.cluster.Client, name),
		controller: c,
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("%s", ns.report())
		}
		// A Rollout that keeps failing would take time from the other tests.
		if err := ns.client.DeleteAllOf(ns.ctx, &rolloutsv1.Rollout{}); err != nil {
			t.Logf("deleting the Rollouts of %s: %v", name, err)
		}
	})
	return ns
}

// Apply applies YAML documents in order, server-side and by force, as a GitOps tool would.
func (ns *Namespace) Apply(manifests ...string) {
	ns.t.Helper()
	must(ns.t, ns.TryApply(strings.Join(manifests, "\n---\n"), client.ForceOwnership))
}

// TryApply applies YAML documents server-side. Without options it fails on a conflict, as Helm 4 does.
func (ns *Namespace) TryApply(manifest string, options ...client.PatchOption) error {
	ns.t.Helper()
	objects, err := parseManifest(manifest)
	must(ns.t, err)
	options = append(options, client.FieldOwner(ApplyManager))
	for _, obj := range objects {
		if id := ns.controller.instanceID; id != "" && obj.GroupVersionKind().Group == RolloutKind.Group {
			obj.SetLabels(labels.Merge(obj.GetLabels(), labels.Set{rolloutsv1.LabelKeyControllerInstanceID: id}))
		}
		data, err := obj.MarshalJSON()
		must(ns.t, err)
		if err := ns.client.Patch(ns.ctx, obj, client.RawPatch(types.ApplyPatchType, data), options...); err != nil {
			return err
		}
	}
	return nil
}

// ApplyExample applies a file of the repository's examples folder.
func (ns *Namespace) ApplyExample(file string) {
	ns.t.Helper()
	manifest, err := os.ReadFile(filepath.Join(ns.cluster.tools.Root, "examples", file))
	must(ns.t, err)
	ns.Apply(string(manifest))
}

// Patch edits an object. The patch is YAML: a map is a merge patch, and a list is a JSON patch.
func (ns *Namespace) Patch(kind Kind, name, patch string) {
	ns.t.Helper()
	must(ns.t, ns.client.Patch(ns.ctx, ns.object(kind, name), ns.parsePatch(patch), client.FieldOwner(PatchManager)))
}

// PatchStatus is Patch for the status subresource.
func (ns *Namespace) PatchStatus(kind Kind, name, patch string) {
	ns.t.Helper()
	must(ns.t, ns.client.Status().Patch(ns.ctx, ns.object(kind, name), ns.parsePatch(patch)))
}

// Delete deletes an object. There is no garbage collector, so what it owns stays.
func (ns *Namespace) Delete(kind Kind, name string) {
	ns.t.Helper()
	must(ns.t, ns.client.Delete(ns.ctx, ns.object(kind, name)))
}

// Get reads an object from the API server.
func (ns *Namespace) Get(kind Kind, name string) *unstructured.Unstructured {
	ns.t.Helper()
	obj := ns.object(kind, name)
	must(ns.t, ns.read(name, obj))
	return obj
}

// Field reads a part of an object with a JSONPath, as kubectl get -o jsonpath would.
// Maps and lists come as JSON with sorted keys, and what is missing as "".
func (ns *Namespace) Field(kind Kind, name, path string) string {
	ns.t.Helper()
	query := jsonpath.New(path).AllowMissingKeys(true)
	must(ns.t, query.Parse(path))
	var out strings.Builder
	must(ns.t, query.Execute(&out, ns.Get(kind, name).Object))
	return out.String()
}

// LimitReady keeps at most n pods ready in each ReplicaSet of that image, until the returned function is called.
func (ns *Namespace) LimitReady(image string, n int) (lift func()) {
	ns.cluster.pods.LimitReady(ns.Name, image, n)
	return func() { ns.cluster.pods.LimitReady(ns.Name, image, math.MaxInt) }
}

// LoadBalancer returns the load balancer of an ALB Ingress, to read it or to make AWS misbehave for it.
func (ns *Namespace) LoadBalancer(ingress string) *fakelbc.LoadBalancer {
	ns.t.Helper()
	var ing networkingv1.Ingress
	must(ns.t, ns.read(ingress, &ing))
	return ns.cluster.lbc.LoadBalancer(&ing)
}

// Log returns the controller's and the plugin's log lines that name this namespace and hold all the parts.
func (ns *Namespace) Log(parts ...string) []string {
	return linesWith(ns.controller.Log(ns.Name), parts...)
}

func (ns *Namespace) object(kind Kind, name string) *unstructured.Unstructured {
	obj := &unstructured.Unstructured{}
	obj.SetGroupVersionKind(kind)
	obj.SetNamespace(ns.Name)
	obj.SetName(name)
	return obj
}

func (ns *Namespace) read(name string, into client.Object) error {
	return ns.client.Get(ns.ctx, client.ObjectKey{Name: name}, into)
}

func (ns *Namespace) parsePatch(patch string) client.Patch {
	ns.t.Helper()
	data, err := yaml.YAMLToJSONStrict([]byte(patch))
	must(ns.t, err)
	if data[0] == '[' {
		return client.RawPatch(types.JSONPatchType, data)
	}
	return client.RawPatch(types.MergePatchType, data)
}
