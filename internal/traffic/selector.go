package traffic

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

// Selecting is a Router that finds some of its objects by their labels. Only Gateway API does, as
// the plugin that it replaces did, but the engine must read those lists before it knows what to plan.
type Selecting interface {
	Selectors(key types.NamespacedName) []Selector
	// WithSelected returns the router whose Targets include these objects, in place of any selected before.
	WithSelected(selected []Ref) Router
}

// Selector picks objects of one kind in one namespace.
type Selector struct {
	Kind      *Kind
	Namespace string
	Labels    labels.Selector
}

func (s Selector) String() string {
	return fmt.Sprintf("%s in namespace %s with the labels %q", s.Kind.Name, s.Namespace, s.Labels)
}

// Selectors returns the label selectors of these routers.
func Selectors(key types.NamespacedName, routers ...Router) []Selector {
	var selectors []Selector
	for _, router := range routers {
		if selecting, ok := router.(Selecting); ok {
			selectors = append(selectors, selecting.Selectors(key)...)
		}
	}
	return selectors
}

// Select returns the routers with the objects that their selectors match now as targets. With an error, some of
// those objects are missing.
func Select(ctx context.Context, read Reader, key types.NamespacedName, routers []Router) ([]Router, error) {
	routers = slices.Clone(routers)
	var errs []error
	for i, router := range routers {
		selecting, ok := router.(Selecting)
		if !ok {
			continue
		}
		var selected []Ref
		for _, selector := range selecting.Selectors(key) {
			objects, err := List(ctx, read, selector.Kind, selector.Namespace)
			errs = append(errs, err)
			for _, object := range objects {
				if selector.Labels.Matches(labelsOf(object)) {
					selected = append(selected, RefOf(selector.Kind, object))
				}
			}
		}
		routers[i] = selecting.WithSelected(selected)
	}
	return routers, Join(errs...)
}

func labelsOf(object resource.Object) labels.Set {
	set := labels.Set{}
	for key, value := range resource.Map(object, "metadata", "labels") {
		set[key] = resource.String(value)
	}
	return set
}
