package ingress

import (
	"cmp"
	"context"
	"errors"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/proxy"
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

// ProxyOf returns the table of proxies' row for an Ingress's controller. name is the IngressClass's spec.controller.
// Without an IngressClass that can be read, name is empty and the row is chosen by the name of the class.
func ProxyOf(
	ctx context.Context, read traffic.Reader, ingress resource.Object,
) (row proxy.Proxy, name string, err error) {
	class, err := Class(ctx, read, ingress)
	name = resource.String(class, "spec", "controller")
	return proxy.ForIngress(name, ClassName(ingress)), name, err
}

// FindOtherController returns a finding if an Ingress's controller does not read the annotations that a router writes.
// It only warns of a controller that it does not know.
func FindOtherController(
	ctx context.Context, read traffic.Reader, ref traffic.Ref, ingress resource.Object, router, annotations string,
) error {
	row, name, err := ProxyOf(ctx, read, ingress)
	remedy := "name an Ingress of a controller that does, or use another router"
	if row.Router != "" {
		remedy = "name it under " + row.Router + " in place of " + router
	}
	switch class := ClassName(ingress); {
	case row.Known() && row.Router != router:
		return ref.Errorf("its class %s is that of %s, which reads no %s", class, row.Name, annotations).
			WithHint("%s", remedy)
	case !row.Known() && name != "":
		return traffic.WarnUnless(false, ref.
			Errorf("its class %s has the controller %s, which may read no %s", class, name, annotations).
			WithHint("ignore this check if it does, or use another router"))
	}
	return err
}
