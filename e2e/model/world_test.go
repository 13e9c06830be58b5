package model

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"github.com/hashicorp/go-hclog"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/config"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/kube"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

const waitLimit = 30 * time.Second

var resources = map[string]schema.GroupVersionResource{
	"Namespace":       {Version: "v1", Resource: "namespaces"},
	"Service":         {Version: "v1", Resource: "services"},
	"Ingress":         {Group: "networking.k8s.io", Version: "v1", Resource: "ingresses"},
	"VirtualService":  {Group: "networking.istio.io", Version: "v1", Resource: "virtualservices"},
	"DestinationRule": {Group: "networking.istio.io", Version: "v1", Resource: "destinationrules"},
	"ReplicaSet":      {Group: "apps", Version: "v1", Resource: "replicasets"},
	"Rollout":         {Group: "argoproj.io", Version: "v1alpha1", Resource: "rollouts"},
}

// world is one namespace, one engine at a time, and what the user has written.
type world struct {
	t         *testing.T
	random    *rand.Rand
	client    dynamic.Interface
	namespace string
	apps      []*app
	restarts  bool

	engine  *engine.Engine
	cluster *kube.Client
	wire    *wire
	stop    func()

	// mu guards git and each app's note against foreign writes made during a call.
	mu  sync.Mutex
	git map[string]object
	// live is the routed objects after the last action, by name.
	live map[string]object

	// turns is where each action is in its choices.
	turns map[string]int

	seen        tally
	history     []string
	taken, born int
}

func newWorld(t *testing.T, seed uint64, seen tally) *world {
	w := &world{
		t: t, random: rand.New(rand.NewPCG(seed, 0)), client: dynamic.NewForConfigOrDie(admin),
		apps: []*app{{role: "web"}, {role: "cart"}}, restarts: true, git: map[string]object{}, seen: seen,
		turns: map[string]int{},
	}
	w.namespace = at[string](w.create("{apiVersion: v1, kind: Namespace, metadata: {generateName: model-}}"), "metadata", "name")
	manifests, err := os.ReadFile("testdata/objects.yaml")
	w.must(err)
	for manifest := range strings.SplitSeq(string(manifests), "\n---\n") {
		o := w.create(manifest)
		w.git[at[string](o, "metadata", "name")] = o
	}
	for _, a := range w.apps {
		for _, name := range []string{a.stable(), a.canary()} {
			w.create(fmt.Sprintf("{apiVersion: v1, kind: Service, metadata: {name: %s}, spec: {ports: [{port: 80}]}}", name))
		}
		w.createRollout(a, "")
	}
	w.start()
	t.Cleanup(func() {
		w.stop()
		if t.Failed() {
			t.Logf("seed %d, action %d; the last were:\n%s", seed, w.taken, strings.Join(w.history, "\n"))
		}
	})
	w.observe()
	w.reconcile(nil, w.apps...)
	return w
}

func (w *world) must(err error) {
	if w.t.Helper(); err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) log(format string, args ...any) {
	w.history = append(w.history[max(0, len(w.history)-24):], fmt.Sprintf(format, args...))
}

func (w *world) await(what string, done func() bool) {
	w.t.Helper()
	for end := time.Now().Add(waitLimit); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(end) {
			w.t.Fatalf("waited in vain for %s", what)
		}
	}
}

func (w *world) api(kind string) dynamic.ResourceInterface {
	return w.client.Resource(resources[kind]).Namespace(w.namespace)
}

func kindOf(name string) string {
	switch name {
	case mesh:
		return "VirtualService"
	case subsets:
		return "DestinationRule"
	}
	return "Ingress"
}

func (w *world) create(manifest string) object {
	var o object
	w.must(yaml.Unmarshal([]byte(manifest), &o))
	stored, err := w.api(at[string](o, "kind")).Create(w.t.Context(), &unstructured.Unstructured{Object: o}, metav1.CreateOptions{})
	w.must(err)
	return clone(stored.Object)
}

func decode[T any](w *world, o object) (typed T) {
	w.must(json.Unmarshal([]byte(text(o)), &typed))
	return typed
}

func (w *world) delete(kind, name string) {
	if err := w.api(kind).Delete(w.t.Context(), name, metav1.DeleteOptions{}); !apierrors.IsNotFound(err) {
		w.must(err)
	}
}

// createRollout makes up a new name if it is given none. The pod hash is always new.
func (w *world) createRollout(a *app, name string) {
	w.born++
	hash := fmt.Sprint(a.role, w.born)
	ro := &v1alpha1.Rollout{}
	*a = app{role: a.role, ro: ro, namesRoutes: pick(w, false, true)}
	*ro = decode[v1alpha1.Rollout](w, w.create(a.manifest(cmp.Or(name, hash), w.random)))
	ro.Status = v1alpha1.RolloutStatus{StableRS: hash, CurrentPodHash: hash, CurrentStepIndex: new(int32(0))}
}

// change writes an object as someone else would, if it exists. Any goroutine may call it.
func (w *world) change(name string, edit func(object)) (found bool) {
	for api := w.api(kindOf(name)); ; {
		stored, err := api.Get(w.t.Context(), name, metav1.GetOptions{})
		if err == nil {
			stored.Object = clone(stored.Object)
			edit(stored.Object)
			_, err = api.Update(w.t.Context(), stored, metav1.UpdateOptions{FieldManager: "someone"})
		}
		if apierrors.IsConflict(err) {
			continue
		} else if err != nil && !apierrors.IsNotFound(err) {
			w.t.Errorf("a foreign write to %s: %v", name, err)
		}
		return err == nil
	}
}

func (w *world) observe() {
	w.live = map[string]object{}
	for _, kind := range []string{"Ingress", "VirtualService", "DestinationRule"} {
		list, err := w.api(kind).List(w.t.Context(), metav1.ListOptions{})
		w.must(err)
		for _, item := range list.Items {
			item.SetManagedFields(nil)
			w.live[item.GetName()] = clone(item.Object)
		}
	}
}

// start gives the world a new engine that remembers nothing.
func (w *world) start() {
	line, client := &wire{meddle: w.meddle}, rest.CopyConfig(admin)
	client.Impersonate.UserName = "system:serviceaccount:argo-rollouts:argo-rollouts"
	client.Wrap(func(next http.RoundTripper) http.RoundTripper { line.next = next; return line })
	life, cancel := context.WithCancel(context.Background())
	c, err := kube.New(life, client, kube.Options{Namespace: "argo-rollouts", FieldManager: "lanekeeper"})
	w.must(err)
	w.wire, w.cluster, w.engine = line, c, engine.New(c, engine.Options{
		Loader: config.Loader{Name: config.DefaultName}, RefreshInterval: time.Minute, HoldLimit: time.Minute, Log: hclog.NewNullLogger(),
	})
	started, stopped := w.engine, make(chan struct{})
	go func() {
		defer close(stopped)
		started.Run(life)
	}()
	w.stop = func() {
		line.kill()
		cancel()
		select {
		case <-stopped:
		case <-time.After(waitLimit):
			w.t.Error("Engine.Run did not return after its context ended")
		}
	}
}

// call makes the calls of one reconcile, and checks nothing.
func (w *world) call(a *app) error {
	ctx, cancel := context.WithTimeout(w.t.Context(), waitLimit)
	defer cancel()
	return a.reconcile(ctx, w.engine)
}

// awaitWatch waits until the engine's watch has shown a foreign write. Before
// that, a call may rightly find nothing to do, and is made again after a requeue.
func (w *world) awaitWatch(name string) {
	w.observe()
	kinds := config.Loader{}.Kinds()
	kind := kinds[slices.IndexFunc(kinds, func(kind *traffic.Kind) bool { return kind.Name == kindOf(name) })]
	watcher := types.NamespacedName{Namespace: w.namespace, Name: "observer"}
	defer w.cluster.Retain(watcher)
	w.await("the watch to show "+name, func() bool {
		cached, err := w.cluster.Watching(watcher).Get(w.t.Context(), traffic.Ref{Kind: kind, Namespace: w.namespace, Name: name})
		if !errors.Is(err, traffic.ErrNotFound) {
			w.must(err)
		}
		shown, _ := strconv.Atoi(at[string](cached, "metadata", "resourceVersion"))
		written, _ := strconv.Atoi(at[string](w.live[name], "metadata", "resourceVersion"))
		return shown == written || written > 0 && shown > written // The engine may have relinquished fields since.
	})
}
