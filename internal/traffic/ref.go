package traffic

import (
	"context"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/merge"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

// Kind is a Kubernetes resource. Kinds compare by address.
type Kind struct {
	Name, APIVersion, Resource string
	// OlderVersions are used, in this order, where a cluster does not serve that of APIVersion.
	OlderVersions []string
	// Install and Grant are the remedies for a cluster that lacks the kind, and
	// for a controller that may not use it. They are only words.
	Install, Grant string
	// NeedsRole kinds are routed, and stock RBAC does not cover them. A role for them may lack watch,
	// and may grant update in place of patch, as Argo's Helm chart does.
	NeedsRole bool
	// NoListOrPatch kinds are those of which stock RBAC grants only get, watch and update.
	NoListOrPatch bool
	// OmitsIdle kinds fail all requests for one backend without endpoints, even at weight 0.
	// So a Rollout's backend is kept in the record, and not in its list, while it has no weight.
	OmitsIdle bool
	// ListedSpec, if set, keeps what plans need of a spec in a list. Less saves memory and needless planning.
	ListedSpec func(spec resource.Object) resource.Object
	// ListedAnnotation, if set, picks the annotations that plans need in a list.
	ListedAnnotation func(key string) bool
	// Fields and Routes are the shapes under which an entry's two bases merge.
	Fields, Routes *merge.Shape
	// ClaimNamespace is set for kinds that can lead to other namespaces. It returns the namespace in which
	// the proxy looks for a destination of an object in holder, or nothing for a name outside the cluster.
	ClaimNamespace func(claim, holder string) string
	// InPrimaryCluster kinds live in Istio's primary cluster, where there is one.
	InPrimaryCluster bool
	// SelectsPods kinds carry no traffic. They say which pods a destination means.
	SelectsPods bool
	// DropCookies is set for kinds whose routes can match a cookie and set one. Under the shape
	// Routes, it wants the Set-Cookie headers gone whose values isOurs accepts.
	DropCookies func(want *merge.Want, doc resource.Object, isOurs func(setCookie string) bool)
	// Optional kinds are read only by checks. Stock RBAC may not read them.
	Optional bool
	// Unwatched kinds are always read live.
	Unwatched bool
	// WatchedInFull kinds are watched with their spec and status. Of others, the watch brings only metadata.
	WatchedInFull bool
}

// HasSessionAffinity reports whether objects of the kind can have cookie rules.
func (k *Kind) HasSessionAffinity() bool { return k.DropCookies != nil }

// Ref names an object. One of a cluster-scoped kind has no Namespace.
type Ref struct {
	Kind            *Kind
	Namespace, Name string
}

// RefOf names a stored object.
func RefOf(kind *Kind, o resource.Object) Ref {
	metadata := o["metadata"]
	return Ref{Kind: kind, Namespace: resource.String(metadata, "namespace"), Name: resource.String(metadata, "name")}
}

// SelectsPods reports whether the object carries no traffic, and only says which pods a destination means.
func (r Ref) SelectsPods() bool { return r.Kind.SelectsPods }

// NamespaceOf returns the namespace that one of the object's destinations leads to.
func (r Ref) NamespaceOf(claim string) string {
	if r.Kind.ClaimNamespace == nil {
		return r.Namespace
	}
	return r.Kind.ClaimNamespace(claim, r.Namespace)
}

// Path is namespace/name.
func (r Ref) Path() string { return r.Namespace + "/" + r.Name }

func (r Ref) String() string { return r.Kind.Name + " " + strings.TrimPrefix(r.Path(), "/") }

// The kinds that belong to no router.
var (
	Rollout = &Kind{
		Name: "Rollout", APIVersion: "argoproj.io/v1alpha1", Resource: "rollouts", WatchedInFull: true,
	}
	AnalysisRun = &Kind{
		Name: "AnalysisRun", APIVersion: "argoproj.io/v1alpha1", Resource: "analysisruns", Unwatched: true,
	}
	Experiment = &Kind{
		Name: "Experiment", APIVersion: "argoproj.io/v1alpha1", Resource: "experiments", Unwatched: true,
	}
	ReplicaSet = &Kind{
		Name: "ReplicaSet", APIVersion: "apps/v1", Resource: "replicasets",
	}
)

// RolloutRef names the Rollout that a key stands for.
func RolloutRef(key types.NamespacedName) Ref {
	return Ref{Kind: Rollout, Namespace: key.Namespace, Name: key.Name}
}

// Reader gives objects, from a cluster or from files. An object that does not
// exist is an error that wraps ErrNotFound. It also answers the lists that Every names.
type Reader interface {
	Get(ctx context.Context, ref Ref) (resource.Object, error)
}

// ReaderFunc is a function that serves as a Reader.
type ReaderFunc func(ctx context.Context, ref Ref) (resource.Object, error)

// Get calls f.
func (f ReaderFunc) Get(ctx context.Context, ref Ref) (resource.Object, error) { return f(ctx, ref) }
