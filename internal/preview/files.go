package preview

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/doc"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/ingress"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/service"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

var namedPort = regexp.MustCompile(`(?i)servicePort\\?"\s*:\s*(?:\\?")?([a-z0-9-]+)`)

// Files is a cluster made of manifests. Of two with one name the later wins, as
// with kubectl apply.
type Files struct {
	objects  map[fileKey]doc.Object
	rollouts []fileKey
	// assumed stands for every Service when the manifests have none.
	assumed doc.Object
}

type fileKey struct{ group, kind, namespace, name string }

// NewFiles puts objects that have no namespace into namespace. If that is
// empty, they join the Rollouts, or else the Services, or else "default".
func NewFiles(objects []doc.Object, namespace string) *Files {
	namespace = cmp.Or(namespace, soleNamespace(objects, "Rollout"), soleNamespace(objects, "Service", "Ingress", "DestinationRule"), "default")
	f := &Files{objects: map[fileKey]doc.Object{}}
	for _, object := range objects {
		metadata := doc.Map(object, "metadata")
		if metadata == nil {
			continue
		}
		metadata["namespace"] = cmp.Or(doc.String(metadata, "namespace"), namespace)
		key := fileKey{groupOf(doc.String(object, "apiVersion")), doc.String(object, "kind"), doc.String(metadata, "namespace"), doc.String(metadata, "name")}
		if key.is(traffic.Rollout) && f.objects[key] == nil {
			f.rollouts = append(f.rollouts, key)
		}
		f.objects[key] = object
	}
	if !slices.ContainsFunc(slices.Collect(maps.Keys(f.objects)), func(key fileKey) bool { return key.is(service.Kind) }) {
		f.assumed = f.assumeService()
	}
	return f
}

func (k fileKey) is(kind *traffic.Kind) bool {
	return k.kind == kind.Name && k.group == groupOf(kind.APIVersion)
}

func soleNamespace(objects []doc.Object, kinds ...string) string {
	var sole string
	for _, object := range objects {
		if namespace := doc.String(object, "metadata", "namespace"); namespace != "" && slices.Contains(kinds, doc.String(object, "kind")) {
			if sole != "" && sole != namespace {
				return ""
			}
			sole = namespace
		}
	}
	return sole
}

// assumeService has every port that a config or an action names, or else port 80.
func (f *Files) assumeService() doc.Object {
	spellings := map[string]bool{}
	for key, object := range f.objects {
		if key.is(traffic.Rollout) || key.is(ingress.Kind) {
			for _, found := range namedPort.FindAllStringSubmatch(doc.Text(object), -1) {
				spellings[found[1]] = true
			}
		}
	}
	if len(spellings) == 0 {
		spellings["80"] = true
	}
	var ports []any
	for i, spelling := range slices.Sorted(maps.Keys(spellings)) {
		if number, err := strconv.ParseInt(spelling, 10, 64); err == nil {
			ports = append(ports, doc.Object{"port": number})
		} else {
			ports = append(ports, doc.Object{"name": spelling, "port": int64(i + 1)})
		}
	}
	return doc.Object{"spec": doc.Object{"ports": ports}}
}

// AssumesServices reports that the manifests have no Service, so none is checked.
func (f *Files) AssumesServices() bool { return f.assumed != nil }

// Rollouts returns the Rollouts, in order.
func (f *Files) Rollouts() []doc.Object {
	rollouts := make([]doc.Object, len(f.rollouts))
	for i, key := range f.rollouts {
		rollouts[i] = f.objects[key]
	}
	return rollouts
}

// Get returns an object, in whatever version of its API group it was written.
func (f *Files) Get(_ context.Context, ref traffic.Ref) (doc.Object, error) {
	if object, ok := f.objects[fileKey{groupOf(ref.Kind.APIVersion), ref.Kind.Name, ref.Namespace, ref.Name}]; ok {
		return object, nil
	}
	if ref.Kind == service.Kind && f.assumed != nil {
		return f.assumed, nil
	}
	return nil, ref.Missing()
}

func groupOf(apiVersion string) string {
	group, _, _ := strings.Cut(apiVersion, "/")
	return group
}
