package lint

import (
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/preview"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/config"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

var specType = reflect.TypeFor[v1alpha1.RolloutSpec]()

// unknownFields finds the keys that the API server would refuse or drop.
func (s *subject) unknownFields(value any, of reflect.Type, path ...string) (errs []error) {
	for of.Kind() == reflect.Pointer || of.Kind() == reflect.Slice {
		of = of.Elem()
	}
	if of.Kind() != reflect.Struct || of.PkgPath() != specType.PkgPath() {
		return nil // The pod template is Kubernetes' to judge.
	}
	for i, item := range resource.List(value) {
		errs = append(errs, s.unknownFields(item, of, append(path, strconv.Itoa(i))...)...)
	}
	object, known := resource.Map(value), config.Keys(of)
	for _, key := range slices.Sorted(maps.Keys(object)) {
		at := append(slices.Clip(path), key)
		if known[key] != nil {
			errs = append(errs, s.unknownFields(object[key], known[key], at...)...)
			continue
		}
		err := s.ref.Errorf("it has the unknown field %.200q", strings.Join(at, ".")).WithHint("%s", remedyFor(key, known))
		errs = append(errs, &preview.FieldError{Path: at, Err: err})
	}
	return errs
}

// remedyFor tells a key at the wrong depth from a misspelt one.
func remedyFor(key string, known map[string]reflect.Type) string {
	switch {
	case strings.Contains(key, "/") || key == "gatewayAPI":
		return "put the plugin's block under spec.strategy.canary.trafficRouting.plugins"
	case config.Keys(reflect.TypeFor[v1alpha1.RolloutTrafficRouting]())[key] != nil:
		return "move it to spec.strategy.canary.trafficRouting"
	case config.Keys(reflect.TypeFor[v1alpha1.CanaryStrategy]())[key] != nil:
		return "move it to spec.strategy.canary"
	}
	return "remove it, or use the nearest known field, " + config.Nearest(key, slices.Sorted(maps.Keys(known)))
}

// pathOfName finds where an object is named at or below a path, or returns nil.
func pathOfName(object resource.Object, path []string, name string) []string {
	var find func(value any, path []string) []string
	find = func(value any, path []string) []string {
		if text := resource.String(value); text != "" && (text == name || strings.HasPrefix(text, name+".")) {
			return path
		}
		below := maps.Clone(resource.Map(value))
		if list := resource.List(value); list != nil {
			below = resource.Object{}
			for i, item := range list {
				below[strconv.Itoa(i)] = item
			}
		}
		for _, key := range slices.Sorted(maps.Keys(below)) {
			if found := find(below[key], append(slices.Clip(path), key)); found != nil {
				return found
			}
		}
		return nil
	}
	return find(resource.Get(object, path...), path)
}
