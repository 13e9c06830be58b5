package harness

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Moment is a namespace as it was right after one write. Its Get, Field and Split read that past.
type Moment struct {
	*Namespace
	// After names the write.
	After   string
	objects map[objectKey]*unstructured.Unstructured
}

type objectKey struct{ kind, name string }

var timelineKinds = []Kind{Service, Ingress, VirtualService, DestinationRule, ReplicaSet}

// Timeline starts to keep every version of the namespace's routed objects, Services and ReplicaSets.
// Gateway API's routes are kept only if their kinds are given.
// The returned function gives the moments up to the present.
// Versions are revisions of one etcd, so they order all kinds.
func (ns *Namespace) Timeline(more ...Kind) (moments func() []Moment) {
	ns.t.Helper()
	watcher, err := client.NewWithWatch(ns.cluster.Config, client.Options{Mapper: ns.cluster.Client.RESTMapper()})
	must(ns.t, err)
	ctx, cancel := context.WithCancel(ns.ctx)
	ns.t.Cleanup(cancel)

	var mu sync.Mutex
	var events []watch.Event
	start := map[objectKey]*unstructured.Unstructured{}
	kinds := slices.Concat(timelineKinds, more)
	for _, kind := range kinds {
		list := ns.list(kind)
		for i := range list.Items {
			start[keyOf(&list.Items[i])] = &list.Items[i]
		}
		w, err := watcher.Watch(ctx, list, client.InNamespace(ns.Name),
			&client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: list.GetResourceVersion()}})
		must(ns.t, err)
		go func() {
			for event := range w.ResultChan() {
				if event.Type != watch.Error { // The wait below fails for a watch that has ended.
					mu.Lock()
					events = append(events, event)
					mu.Unlock()
				}
			}
		}()
	}

	return func() (all []Moment) {
		ns.t.Helper()
		ns.Await("the watches to catch up", func() error {
			mu.Lock()
			all = ns.replay(start, events)
			mu.Unlock()
			return all[len(all)-1].isNow(ns, kinds)
		})
		return all
	}
}

func (ns *Namespace) list(kind Kind) *unstructured.UnstructuredList {
	ns.t.Helper()
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
	must(ns.t, ns.client.List(ns.ctx, list))
	return list
}

func keyOf(obj *unstructured.Unstructured) objectKey { return objectKey{obj.GetKind(), obj.GetName()} }

func objectOf(event watch.Event) *unstructured.Unstructured {
	obj, _ := event.Object.(*unstructured.Unstructured)
	return obj
}

func (ns *Namespace) replay(objects map[objectKey]*unstructured.Unstructured, events []watch.Event) []Moment {
	revision := func(event watch.Event) int {
		n, _ := strconv.Atoi(objectOf(event).GetResourceVersion())
		return n
	}
	slices.SortFunc(events, func(a, b watch.Event) int { return cmp.Compare(revision(a), revision(b)) })
	moments := []Moment{ns.moment("the start", objects)}
	for _, event := range events {
		obj := objectOf(event)
		objects = maps.Clone(objects)
		if objects[keyOf(obj)] = obj; event.Type == watch.Deleted {
			delete(objects, keyOf(obj))
		}
		moments = append(moments, ns.moment(fmt.Sprintf("%s %s was %s at revision %d", obj.GetKind(), obj.GetName(),
			event.Type, revision(event)), objects))
	}
	return moments
}

func (ns *Namespace) moment(after string, objects map[objectKey]*unstructured.Unstructured) Moment {
	past := *ns
	past.client = pastClient{ns.client, objects}
	return Moment{&past, after, objects}
}

func (m Moment) isNow(ns *Namespace, kinds []Kind) error {
	then, now := map[objectKey]string{}, map[objectKey]string{}
	for key, obj := range m.objects {
		then[key] = obj.GetResourceVersion()
	}
	for _, kind := range kinds {
		for _, obj := range ns.list(kind).Items {
			now[keyOf(&obj)] = obj.GetResourceVersion()
		}
	}
	return Equal(then, now)
}

// Has reports whether an object existed.
func (m Moment) Has(kind Kind, name string) bool { return m.objects[objectKey{kind.Kind, name}] != nil }

// Selector is that of a Service.
func (m Moment) Selector(service string) map[string]string {
	selector, _, _ := unstructured.NestedStringMap(m.objects[objectKey{Service.Kind, service}].Object, "spec", "selector")
	return selector
}

// ReadyPods counts the ready pods that have these labels, leaving out those that are told to stop.
func (m Moment) ReadyPods(selector map[string]string) (ready int64) {
	for key, obj := range m.objects {
		has, _, _ := unstructured.NestedStringMap(obj.Object, "spec", "template", "metadata", "labels")
		if key.kind == "ReplicaSet" && labels.SelectorFromValidatedSet(selector).Matches(labels.Set(has)) {
			wanted, _, _ := unstructured.NestedInt64(obj.Object, "spec", "replicas")
			available, _, _ := unstructured.NestedInt64(obj.Object, "status", "availableReplicas")
			ready += min(wanted, available)
		}
	}
	return ready
}

// pastClient answers Get from stored objects.
type pastClient struct {
	client.Client
	objects map[objectKey]*unstructured.Unstructured
}

func (c pastClient) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	kind, err := c.GroupVersionKindFor(into)
	if err != nil {
		return err
	}
	obj := c.objects[objectKey{kind.Kind, key.Name}]
	if obj == nil {
		return apierrors.NewNotFound(schema.GroupResource{Resource: kind.Kind}, key.Name)
	}
	data, err := obj.MarshalJSON()
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}
