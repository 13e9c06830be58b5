// Package kubetest is a small API server in memory, for tests. It uses no
// network, so it works inside a testing/synctest bubble.
//
// It knows no schemas, defaults or RBAC, and every kind has a status subresource.
package kubetest

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/rest"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/kube"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

// Namespace is that of every object that names none.
const Namespace = "shop"

func init() {
	// One default handler sleeps until a moment after the process began, which in a bubble is decades away.
	utilruntime.ErrorHandlers = nil
}

// Server is an http.RoundTripper. It is safe for concurrent use.
//
// Its methods name an object as kubectl does, by resource and name, as in
// "ingresses/web". Another namespace goes in between: "ingresses/other/web".
type Server struct {
	t *testing.T

	mu      sync.Mutex
	objects map[objectKey]resource.Object
	// history has every change. A resourceVersion is a length of it, plus one.
	history []change
	// changed is closed, and replaced, when the watches have news.
	changed      chan struct{}
	expiries     int
	paused       bool
	requests     []Request
	interceptors []*interceptor
	mutate       func(resource.Object)
	discoveryErr error
}

type objectKey struct{ resource, namespace, name string }

type change struct {
	objectKey
	kind   string
	object resource.Object
}

// NewServer returns a server that holds some YAML objects. Call it inside a bubble.
func NewServer(t *testing.T, documents ...string) *Server {
	s := &Server{t: t, objects: map[objectKey]resource.Object{}, changed: make(chan struct{})}
	s.Put(documents...)
	// A bubble's clock stops when its test ends, and a goroutine that still sleeps would fail the test.
	t.Cleanup(func() { time.Sleep(time.Minute) })
	return s
}

// Config leads a client to the server.
func (s *Server) Config() *rest.Config {
	return &rest.Config{Host: "http://kubetest.invalid", Transport: s}
}

// Client returns a client of the server that ends with ctx.
func (s *Server) Client(ctx context.Context, options kube.Options) *kube.Client {
	options.Namespace, options.FieldManager = cmp.Or(options.Namespace, "argo-rollouts"), "lanekeeper"
	client, err := kube.New(ctx, s.Config(), options)
	s.must(err)
	return client
}

// Advance moves the bubble's clock, and waits until all else is idle.
func Advance(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (s *Server) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func parseKey(name string) objectKey {
	parts := strings.Split(name, "/")
	if len(parts) == 3 {
		return objectKey{parts[0], parts[1], parts[2]}
	}
	return objectKey{parts[0], Namespace, parts[len(parts)-1]}
}

func (s *Server) parse(document string) resource.Object {
	s.t.Helper()
	var object resource.Object
	s.must(yaml.Unmarshal([]byte(document), &object))
	return object
}

func clone(object resource.Object) resource.Object {
	copied, _ := resource.Parse([]byte(resource.Text(object)))
	return copied
}

// Put creates or replaces objects, status and all. A text may hold several YAML documents.
func (s *Server) Put(documents ...string) {
	s.t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	for document := range strings.SplitSeq(strings.Join(documents, "\n---\n"), "\n---\n") {
		object := unstructured.Unstructured{Object: s.parse(document)}
		if object.Object == nil {
			continue
		}
		plural, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
		key := objectKey{plural.Resource, cmp.Or(object.GetNamespace(), Namespace), object.GetName()}
		s.store(key, object.Object, false)
	}
}

// Get returns a copy of an object, or nil.
func (s *Server) Get(name string) resource.Object {
	s.mu.Lock()
	defer s.mu.Unlock()
	return clone(s.objects[parseKey(name)])
}

// Edit changes an object, status and all, as another writer would.
func (s *Server) Edit(name string, edit func(resource.Object)) {
	s.t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	object := clone(s.objects[parseKey(name)])
	if object == nil {
		s.t.Fatalf("%s does not exist", name)
	}
	edit(object)
	s.store(parseKey(name), clone(object), false)
}

// Patch is Edit with a merge patch in YAML.
func (s *Server) Patch(name, patch string) {
	s.t.Helper()
	s.Edit(name, func(object resource.Object) {
		patched, err := mergePatch(object, s.parse(patch))
		s.must(err)
		clear(object)
		maps.Copy(object, patched)
	})
}

func mergePatch(object, patch resource.Object) (resource.Object, error) {
	patched, err := jsonpatch.MergePatch([]byte(resource.Text(object)), []byte(resource.Text(patch)))
	if err != nil {
		return nil, err
	}
	return resource.Parse(patched)
}

// Delete deletes an object at once.
func (s *Server) Delete(name string) {
	s.t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	key := parseKey(name)
	if s.objects[key] == nil {
		s.t.Fatalf("%s does not exist", name)
	}
	s.publish(change{key, "DELETED", clone(s.objects[key])})
	delete(s.objects, key)
}

// Snapshot returns a function that takes the objects and their versions back to now, as a restore of etcd does.
func (s *Server) Snapshot() (restore func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	objects, history := maps.Clone(s.objects), slices.Clone(s.history)
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.objects, s.history = objects, history
	}
}

// Events returns the messages of the Events of a type, such as "Warning". One that was repeated is there as often.
func (s *Server) Events(eventType string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	var messages []string
	for _, c := range s.history {
		if c.resource == "events" && c.object["type"] == eventType {
			messages = append(messages, resource.String(c.object, "message"))
		}
	}
	return messages
}

// store fills in what the API server owns. An object that is unchanged keeps its version. The caller has the lock.
func (s *Server) store(key objectKey, object resource.Object, dryRun bool) resource.Object {
	old, next := unstructured.Unstructured{Object: s.objects[key]}, unstructured.Unstructured{Object: object}
	next.SetNamespace(key.namespace)
	next.SetName(key.name)
	next.SetResourceVersion(old.GetResourceVersion())
	next.SetUID(cmp.Or(old.GetUID(), next.GetUID(), types.UID("uid-"+s.version())))
	next.SetCreationTimestamp(cmp.Or(old.GetCreationTimestamp(), next.GetCreationTimestamp(), metav1.Now()))
	next.SetGeneration(old.GetGeneration())
	if old.Object == nil || !resource.Equal(old.Object["spec"], object["spec"]) {
		next.SetGeneration(old.GetGeneration() + 1)
	}
	if dryRun || resource.Equal(old.Object, object) {
		return object
	}
	kind := "MODIFIED"
	if old.Object == nil {
		kind = "ADDED"
	}
	s.objects[key] = object
	s.publish(change{key, kind, object})
	return object
}

func (s *Server) version() string { return strconv.Itoa(len(s.history) + 1) }

func (s *Server) publish(c change) {
	s.history = append(s.history, c)
	resource.Map(c.object, "metadata")["resourceVersion"] = s.version()
	s.notify()
}

func (s *Server) notify() {
	close(s.changed)
	s.changed = make(chan struct{})
}
