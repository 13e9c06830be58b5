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
	// Install and Grant are the remedies that errors give for a cluster that lacks the kind, and for a
	// controller that may not use it.
	Install, Grant string
	// NeedsRole marks a routed kind that Argo's stock role does not cover in full. A role for it may lack watch, and may
	// grant update in place of patch, as Argo's Helm chart does.
	NeedsRole bool
	// NoListOrPatch kinds are those of which stock RBAC grants only get, watch and update.
	NoListOrPatch bool
	// OmitsIdle marks a kind whose proxy fails all of a rule's requests if one backend has no endpoints, even at weight
	// 0. So while a Rollout's backend has no weight, it is kept in the record and not in its list.
	OmitsIdle bool
	// ListedSpec, if set, trims the spec of each item of a list to what plans need. That saves memory, and a change to
	// anything else causes no new plan.
	ListedSpec func(spec resource.Object) resource.Object
	// ListedAnnotation, if set, returns what plans need of an annotation in a list, and whether they need it at all.
	ListedAnnotation func(key, value string) (string, bool)
	// Fields and Routes are the shapes for merging the record.Entry fields of those names.
	Fields, Routes *merge.Shape
	// ClaimNamespace is set for kinds that can route to other namespaces. It returns the namespace in which the proxy
	// looks for a destination, given the object's own namespace as holder. It is empty for a host outside the cluster.
	ClaimNamespace func(claim, holder string) string
	// InPrimaryCluster kinds live in Istio's primary cluster, where there is one.
	InPrimaryCluster bool
	// SelectsPods kinds, such as DestinationRule, carry no traffic. They say which pods a destination means.
	SelectsPods bool
	// DropCookies is set for kinds that support sessionAffinity. It adds to want, under the shape Routes, the removal of
	// each Set-Cookie header for whose value isOurs returns true.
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

// RefOf returns a reference to a stored object.
func RefOf(kind *Kind, o resource.Object) Ref {
	metadata := o["metadata"]
	return Ref{Kind: kind, Namespace: resource.String(metadata, "namespace"), Name: resource.String(metadata, "name")}
}

// SelectsPods reports whether the object carries no traffic, and only says which pods a destination means.
func (r Ref) SelectsPods() bool { return r.Kind.SelectsPods }

// NamespaceOf returns the namespace of the Service that one of the object's destinations names.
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

// RolloutRef returns a reference to the Rollout with this key.
func RolloutRef(key types.NamespacedName) Ref {
	return Ref{Kind: Rollout, Namespace: key.Namespace, Name: key.Name}
}

// Reader reads objects from a cluster or from files. For an object that does not exist, it returns an error that wraps
// ErrNotFound. For a reference made by Every, it returns a list.
type Reader interface {
	Get(ctx context.Context, ref Ref) (resource.Object, error)
}

// ReaderFunc is a function that serves as a Reader.
type ReaderFunc func(ctx context.Context, ref Ref) (resource.Object, error)

// Get calls f.
func (f ReaderFunc) Get(ctx context.Context, ref Ref) (resource.Object, error) { return f(ctx, ref) }
