package lint

import (
	"errors"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	corev1 "k8s.io/api/core/v1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/preview"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/config"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

var (
	rolloutType = reflect.TypeFor[v1alpha1.Rollout]()
	podType     = reflect.TypeFor[corev1.PodTemplateSpec]()
	pluginsType = config.Keys(reflect.TypeFor[v1alpha1.RolloutTrafficRouting]())["plugins"]

	// routingKey matches a key that holds a router's block, however it is spelt.
	routingKey = regexp.MustCompile(
		`(?i)gateway.?api|^(strategy|traffic.?rout\w*|plugins?|alb|istio|nginx|traefik|(http|grpc|tcp|tls)Routes?)$`)
)

// mayHaveLostBlock reports whether a Rollout in which the controller finds no block of ours seems meant to have one.
func (s *checkedRollout) mayHaveLostBlock(unknown []error) bool {
	spec := resource.Text(resource.Without(s.source.Object, "spec", "template")["spec"])
	misplaced := slices.ContainsFunc(unknown, func(err error) bool {
		field, _ := errors.AsType[*preview.FieldError](err)
		return routingKey.MatchString(field.Path[len(field.Path)-1])
	})
	plugins := preview.CanaryPath("trafficRouting", "plugins")
	overwritten := slices.ContainsFunc(s.source.Repeated, func(path []string) bool {
		return slices.Equal(path, plugins[:min(len(path), len(plugins))])
	})
	return mentionsPlugin(spec) || misplaced || overwritten
}

func mentionsPlugin(text string) bool { return strings.Contains(strings.ToLower(text), "lanekeeper") }

// unknownFields finds the keys that the API server would refuse or drop.
func (s *checkedRollout) unknownFields(value any, of reflect.Type, path ...string) (errs []error) {
	for of.Kind() == reflect.Pointer || of.Kind() == reflect.Slice {
		of = of.Elem()
	}
	switch {
	case of == podType: // Only a misplaced strategy is looked for in a pod template.
		for _, at := range [][]string{{"strategy"}, {"spec", "strategy"}} {
			if resource.Get(value, at...) != nil {
				errs = append(errs, s.unknownField(slices.Concat(path, at), "move it to spec"))
			}
		}
		return errs
	case of == pluginsType: // No plugin can be registered under a name without a slash.
		for _, key := range slices.Sorted(maps.Keys(resource.Map(value))) {
			if !strings.Contains(key, "/") && !mentionsPlugin(key) {
				errs = append(errs, s.unknownField(append(slices.Clip(path), key), remedyInPlugins(key)))
			}
		}
		return errs
	case of.Kind() != reflect.Struct || of.PkgPath() != rolloutType.PkgPath():
		return nil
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
		errs = append(errs, s.unknownField(at, remedyFor(key, known)))
	}
	return errs
}

func (s *checkedRollout) unknownField(path []string, remedy string) error {
	err := s.ref.Errorf("it has the unknown field %.200q", strings.Join(path, ".")).WithHint("%s", remedy)
	return &preview.FieldError{Path: path, Err: err}
}

func remedyInPlugins(key string) string {
	if key == "managedRoutes" || key == "maxTrafficWeight" {
		return "move it up to trafficRouting"
	}
	return "put it under the plugin's name, as in plugins." + config.DefaultName
}

// remedyFor tells a key at the wrong depth from a misspelt one.
func remedyFor(key string, known map[string]reflect.Type) string {
	switch {
	case strings.Contains(key, "/"):
		return "put the plugin's block under spec.strategy.canary.trafficRouting.plugins"
	case config.Keys(reflect.TypeFor[v1alpha1.RolloutSpec]())[key] != nil:
		return "move it to spec"
	case config.Keys(reflect.TypeFor[v1alpha1.RolloutTrafficRouting]())[key] != nil:
		return "move it to spec.strategy.canary.trafficRouting"
	case config.Keys(reflect.TypeFor[v1alpha1.CanaryStrategy]())[key] != nil:
		return "move it to spec.strategy.canary"
	case config.Keys(config.Loader{}.BlockType())[key] != nil:
		return "put it under spec.strategy.canary.trafficRouting.plugins." + config.DefaultName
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
