package ingress

import (
	"cmp"
	"context"
	"errors"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// ClassAnnotation is the older way to name a class.
const ClassAnnotation = "kubernetes.io/ingress.class"

// ClassKind is the IngressClass resource, which stock RBAC may not read.
var ClassKind = &traffic.Kind{
	Name: "IngressClass", APIVersion: "networking.k8s.io/v1", Resource: "ingressclasses", Optional: true,
}

// ClassName is the class that an Ingress names in either way, or empty.
func ClassName(ingress resource.Object) string {
	return cmp.Or(resource.String(ingress, "spec", "ingressClassName"), resource.Annotation(ingress, ClassAnnotation))
}

// Class returns the IngressClass of an Ingress, or nil if there is none.
func Class(ctx context.Context, read traffic.Reader, ingress resource.Object) (resource.Object, error) {
	name := resource.String(ingress, "spec", "ingressClassName")
	if name == "" {
		return nil, nil
	}
	class, err := read.Get(ctx, traffic.Ref{Kind: ClassKind, Name: name})
	if errors.Is(err, traffic.ErrNotFound) {
		return nil, nil
	}
	return class, err
}
