package traffic

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/lists"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

const every = "*"

// Every returns a reference to all objects of a kind in a namespace, or in all namespaces if that is empty. A Reader
// answers it with a list, so a plan can depend on a list as it does on one object.
func Every(kind *Kind, namespace string) Ref {
	return Ref{Kind: kind, Namespace: cmp.Or(namespace, every), Name: every}
}

// IsList reports whether Every made the reference.
func (r Ref) IsList() bool { return r.Name == every }

// ListNamespace is the namespace of a list, which is empty for all namespaces.
func (r Ref) ListNamespace() string {
	if r.Namespace == every {
		return ""
	}
	return r.Namespace
}

// NewList builds a Reader's answer for a list: the objects that are in the list's namespace, sorted.
func (r Ref) NewList(objects []resource.Object) resource.Object {
	items := make([]any, 0, len(objects))
	for _, object := range objects {
		if r.Namespace == every || r.Namespace == RefOf(r.Kind, object).Namespace {
			items = append(items, object)
		}
	}
	slices.SortFunc(items, func(a, b any) int {
		first, second := RefOf(r.Kind, resource.Map(a)), RefOf(r.Kind, resource.Map(b))
		return cmp.Or(cmp.Compare(first.Namespace, second.Namespace), cmp.Compare(first.Name, second.Name))
	})
	return resource.Object{"items": items}
}

// List returns the objects of a kind, sorted by namespace and name. Rely only on the parts that Kind.Summarize keeps.
func List(ctx context.Context, read Reader, kind *Kind, namespace string) ([]resource.Object, error) {
	list, err := read.Get(ctx, Every(kind, namespace))
	return lists.Map(resource.List(list, "items"), func(item any) resource.Object { return resource.Map(item) }), err
}

// ListWidely lists a kind in the whole cluster. Where that is forbidden, it lists one namespace.
func ListWidely(ctx context.Context, read Reader, kind *Kind, namespace string) ([]resource.Object, error) {
	objects, err := List(ctx, read, kind, "")
	if errors.Is(err, ErrForbidden) {
		return List(ctx, read, kind, namespace)
	}
	return objects, err
}

// Summarize returns what a list must hold of an object: its namespace, name, creation time and labels, and what
// ListedSpec and ListedAnnotation keep.
func (k *Kind) Summarize(object resource.Object) resource.Object {
	metadata := resource.Object{}
	for _, key := range []string{"namespace", "name", "creationTimestamp", "labels"} {
		metadata[key] = resource.Get(object, "metadata", key)
	}
	if k.ListedAnnotation != nil {
		annotations := resource.Object{}
		for key, value := range resource.Map(object, "metadata", "annotations") {
			if listed, ok := k.ListedAnnotation(key, resource.String(value)); ok {
				annotations[key] = listed
			}
		}
		metadata["annotations"] = annotations
	}
	spec := resource.Map(object, "spec")
	if k.ListedSpec != nil {
		spec = k.ListedSpec(spec)
	}
	return resource.Object{"metadata": metadata, "spec": spec}
}
