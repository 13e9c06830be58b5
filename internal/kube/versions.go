package kube

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/rest"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/freshcache"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// discoveryAge is how long a kind that the cluster lacks is taken to be missing.
const discoveryAge = 5 * time.Second

var errNotServed = errors.New("the cluster has no such kind")

// versions knows at which version one API server serves each kind that has several.
type versions struct {
	resources freshcache.Cache[schema.GroupVersion, sets.Set[string]]

	mu     sync.Mutex
	served map[*traffic.Kind]string
}

func newVersions(api rest.Interface) *versions {
	v := &versions{served: map[*traffic.Kind]string{}}
	v.resources.Timeout = requestTimeout
	v.resources.Fetch = func(ctx context.Context, at schema.GroupVersion, _ sets.Set[string]) (sets.Set[string], error) {
		return discover(ctx, api, at)
	}
	return v
}

func discover(ctx context.Context, api rest.Interface, at schema.GroupVersion) (sets.Set[string], error) {
	raw, err := api.Get().AbsPath("/apis", at.Group, at.Version).Do(ctx).Raw()
	if apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var list metav1.APIResourceList
	err = json.Unmarshal(raw, &list)
	names := sets.New[string]()
	for _, served := range list.APIResources {
		names.Insert(served.Name)
	}
	return names, err
}

func resourceOf(kind *traffic.Kind) schema.GroupVersionResource {
	return schema.FromAPIVersionAndKind(kind.APIVersion, kind.Name).GroupVersion().WithResource(kind.Resource)
}

// resource returns the version and resource at which a kind was last found. Until known is true, that is its newest
// version.
func (v *versions) resource(kind *traffic.Kind) (at schema.GroupVersionResource, known bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	at = resourceOf(kind)
	version, known := v.served[kind]
	if known {
		at.Version = version
	}
	return at, known
}

// find asks discovery for the newest version at which a kind is served, and remembers it.
func (v *versions) find(ctx context.Context, kind *traffic.Kind, notBefore time.Time) error {
	newest := resourceOf(kind)
	for _, version := range append([]string{newest.Version}, kind.OlderVersions...) {
		resources, err := v.resources.Get(ctx, schema.GroupVersion{Group: newest.Group, Version: version}, notBefore)
		if err != nil {
			return err
		}
		if resources.Has(kind.Resource) {
			v.mu.Lock()
			v.served[kind] = version
			v.mu.Unlock()
			return nil
		}
	}
	return errNotServed
}

// atServedVersion makes a read at the version that the cluster serves. An upgrade of a CRD can end that version, so
// "not found" is believed only after asking discovery again.
func atServedVersion[T any](ctx context.Context, s *server, kind *traffic.Kind, read func() (T, error)) (T, error) {
	if len(kind.OlderVersions) == 0 {
		return read()
	}
	var none T
	if _, known := s.versions.resource(kind); !known {
		err := s.versions.find(ctx, kind, time.Now().Add(-discoveryAge))
		if errors.Is(err, errNotServed) { // After any other error, the newest version is worth a try.
			return none, err
		}
	}
	tried, _ := s.versions.resource(kind)
	answer, err := read()
	if !apierrors.IsNotFound(err) {
		return answer, err
	}
	if err := s.versions.find(ctx, kind, time.Now()); err != nil {
		return none, err
	}
	if now, _ := s.versions.resource(kind); now != tried {
		return read()
	}
	return answer, err
}
