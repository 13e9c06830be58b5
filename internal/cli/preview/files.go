package preview

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/manifest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/config"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/ingress"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/policy"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/service"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

var namedPort = regexp.MustCompile(`(?i)servicePort\\?"\s*:\s*(?:\\?")?([a-z0-9-]+)`)

var clusterScoped = regexp.MustCompile(`^(IngressClass|IngressClassParams|GatewayClass)$`)

// ErrDuplicate marks an object that the manifests have in several versions.
var ErrDuplicate = errors.New("define it differently")

// Reads reports whether a preview may need an object. Other kinds, such as CRDs, are most of many inputs.
func Reads(object resource.Object) bool {
	kind, group := resource.String(object, "kind"), groupOf(resource.String(object, "apiVersion"))
	return kind == traffic.Rollout.Name || kind == service.Kind.Name || kind == "TargetGroupBinding" ||
		strings.HasPrefix(kind, ingress.Kind.Name) || policy.Is(object) || rollout.WorkloadKinds[kind] != nil ||
		intendedKind(object) != nil ||
		slices.ContainsFunc(config.Loader{}.Kinds(), func(routed *traffic.Kind) bool {
			return groupOf(routed.APIVersion) == group
		})
}

// Files serves the objects of manifests as if they were in a cluster. Several goroutines may read it.
type Files struct {
	objects map[fileKey]manifest.Object
	// sources lists the files of an object's different versions. With several, no plan of it could be trusted.
	sources  map[fileKey][]string
	rollouts []fileKey
	// mistakes has what is wrong with the way that an object is written.
	mistakes map[fileKey]error
	// byKind has the objects of each kind under their namespace, and again under none. Its keys have no name.
	byKind map[fileKey][]resource.Object
	// lists holds the answer for each list that was asked for.
	lists sync.Map
	// assumed, if set, stands for every Service that the manifests lack.
	assumed resource.Object
}

type fileKey struct{ group, kind, namespace, name string }

// NewFiles indexes objects, and puts those that have no namespace into namespace. If that is empty, it takes the one
// namespace of the Rollouts, or else that of the Services and routed objects, or else "default".
func NewFiles(objects []manifest.Object, namespace string) *Files {
	namespace = cmp.Or(namespace, soleNamespace(objects, "Rollout"),
		soleNamespace(objects, "Service", "Ingress", "DestinationRule"), "default")
	f := &Files{objects: map[fileKey]manifest.Object{}, sources: map[fileKey][]string{}, mistakes: map[fileKey]error{}}
	for _, found := range objects {
		object := found.Object
		metadata := resource.Map(object, "metadata")
		if metadata == nil {
			continue
		}
		metadata["namespace"] = cmp.Or(resource.String(metadata, "namespace"), namespace)
		if clusterScoped.MatchString(resource.String(object, "kind")) {
			delete(metadata, "namespace")
		}
		key := fileKey{
			group: groupOf(resource.String(object, "apiVersion")), kind: resource.String(object, "kind"),
			namespace: resource.String(metadata, "namespace"), name: resource.String(metadata, "name"),
		}
		if kind := intendedKind(object); kind != nil { // Reading it then says what is wrong.
			key.group, key.kind = groupOf(kind.APIVersion), kind.Name
		}
		if key.is(traffic.Rollout) && f.objects[key].Object == nil {
			f.rollouts = append(f.rollouts, key)
		}
		if !resource.Equal(f.objects[key].Object, object) {
			f.objects[key] = found
			f.sources[key] = append(f.sources[key], found.File)
			f.mistakes[key] = mistakesIn(found, key.ref())
		}
	}
	f.index()
	return f
}

func (f *Files) index() {
	f.byKind = map[fileKey][]resource.Object{}
	for key, object := range f.objects {
		for _, namespace := range slices.Compact([]string{key.namespace, ""}) {
			list := fileKey{group: key.group, kind: key.kind, namespace: namespace}
			f.byKind[list] = append(f.byKind[list], object.Object)
		}
		if policy.Is(object.Object) {
			f.byKind[listKey(policy.Kinds, "")] = append(f.byKind[listKey(policy.Kinds, "")], object.Object)
		}
	}
}

// Has reports whether the manifests have any object of a kind.
func (f *Files) Has(kind *traffic.Kind) bool { return len(f.byKind[listKey(kind, "")]) > 0 }

func listKey(kind *traffic.Kind, namespace string) fileKey {
	return fileKey{group: groupOf(kind.APIVersion), kind: kind.Name, namespace: namespace}
}

func (k fileKey) is(kind *traffic.Kind) bool {
	return k.kind == kind.Name && k.group == groupOf(kind.APIVersion)
}

// ref names an object in a message.
func (k fileKey) ref() traffic.Ref {
	kind := &traffic.Kind{Name: k.kind}
	if i := slices.IndexFunc(namedKinds, k.is); i >= 0 {
		kind = namedKinds[i]
	}
	return traffic.Ref{Kind: kind, Namespace: k.namespace, Name: k.name}
}

func soleNamespace(objects []manifest.Object, kinds ...string) string {
	var sole string
	for _, found := range objects {
		object := found.Object
		namespace := resource.String(object, "metadata", "namespace")
		if namespace != "" && slices.Contains(kinds, resource.String(object, "kind")) {
			if sole != "" && sole != namespace {
				return ""
			}
			sole = namespace
		}
	}
	return sole
}

// With returns the manifests as they are after some changes.
func (f *Files) With(changes map[traffic.Ref]resource.Object) *Files {
	changed := &Files{
		objects: maps.Clone(f.objects), sources: f.sources, mistakes: f.mistakes, rollouts: f.rollouts, assumed: f.assumed,
	}
	for ref, object := range changes {
		found, _ := f.Find(ref)
		found.Object = object
		changed.objects[keyOf(ref)] = found
	}
	changed.index()
	return changed
}

// AssumeServices makes up each Service that the manifests lack, and no check looks at those.
// They have every port that a config or an action names, or else port 80.
func (f *Files) AssumeServices() {
	spellings := map[string]bool{}
	for key, object := range f.objects {
		if key.is(traffic.Rollout) || key.is(ingress.Kind) {
			for _, found := range namedPort.FindAllStringSubmatch(resource.Text(object.Object), -1) {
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
			ports = append(ports, resource.Object{"port": number})
		} else {
			ports = append(ports, resource.Object{"name": spelling, "port": int64(i + 1)})
		}
	}
	f.assumed = service.Assume(ports)
}

// Find returns an object with its place in the files.
func (f *Files) Find(ref traffic.Ref) (manifest.Object, bool) {
	found, ok := f.objects[keyOf(ref)]
	return found, ok
}

func keyOf(ref traffic.Ref) fileKey {
	return fileKey{groupOf(ref.Kind.APIVersion), ref.Kind.Name, ref.Namespace, ref.Name}
}

// Rollouts returns the Rollouts, in order.
func (f *Files) Rollouts() ([]resource.Object, error) {
	rollouts, errs := make([]resource.Object, len(f.rollouts)), make([]error, len(f.rollouts))
	for i, key := range f.rollouts {
		rollouts[i] = f.objects[key].Object
		errs[i] = f.check(key, traffic.Rollout)
	}
	return rollouts, errors.Join(errs...)
}

// check fails for an object that is defined twice differently, or has a mistake in the way that it is written.
func (f *Files) check(key fileKey, kind *traffic.Kind) error {
	ref := traffic.RefOf(kind, f.objects[key].Object)
	if files := f.sources[key]; len(files) > 1 {
		return ref.Errorf("%s and %s %w", files[0], files[1], ErrDuplicate).
			WithHint("give each by itself, or render them first, as with kustomize build")
	}
	return f.mistakes[key]
}

// Get returns an object, in whatever version of its API group it was written.
func (f *Files) Get(_ context.Context, ref traffic.Ref) (resource.Object, error) {
	if ref.IsList() {
		list, ok := f.lists.Load(ref)
		if !ok {
			list, _ = f.lists.LoadOrStore(ref, ref.NewList(f.byKind[listKey(ref.Kind, ref.ListNamespace())]))
		}
		return resource.Map(list), nil
	}
	if found, ok := f.Find(ref); ok {
		return found.Object, f.check(keyOf(ref), ref.Kind)
	}
	if ref.Kind == service.Kind && f.assumed != nil {
		return f.assumed, nil
	}
	return nil, ref.NotFound()
}

func groupOf(apiVersion string) string {
	group, _, _ := strings.Cut(apiVersion, "/")
	return group
}
