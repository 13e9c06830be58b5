package preview

import (
	"errors"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
	"golang.org/x/text/unicode/norm"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/checks"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/manifest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/config"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/service"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// This file finds the mistakes for which a cluster would not hold an object as it is written.

const (
	// maxMistakes bounds the findings about one object.
	maxMistakes   = 10
	maxKindLength = 63
)

var (
	namedKinds = append(config.Loader{}.Kinds(), traffic.Rollout, service.Kind)

	numberKey = regexp.MustCompile(
		`^(setWeight|weight|maxTrafficWeight|percent|percentage|replicas|minPodsPerReplicaSet|port|targetPort|number)$`)
	numberText = regexp.MustCompile(`^ *\d+ *%? *$`)
	// freeKeys hold keys that users choose, or that something else reads.
	freeKeys = []string{
		"labels", "annotations", "selector", "matchLabels", "sourceLabels", "headers", "plugins", "config", "template",
	}
	// routingField matches the fields in which a lost value can change where requests go.
	routingField = regexp.MustCompile(`^(metadata(\.(name|namespace|annotations.*))?|spec(\..*)?)$`)
	podField     = regexp.MustCompile(`^spec\.template\.(spec|metadata\.annotations)`)

	// plurals maps each key that users repeat to name several objects to the key that takes a list.
	plurals = map[string]string{
		"nginx": "stableIngresses", "stableIngress": "stableIngresses", "alb": "ingresses", "ingress": "ingresses",
		"istio": "virtualServices", "virtualService": "virtualServices",
		"gatewayAPI": "httpRoutes", "httpRoute": "httpRoutes", "grpcRoute": "grpcRoutes",
	}
)

// intendedKind returns the intended kind of an object that misspells its kind or its apiVersion, and otherwise nil. A
// kind of the same name in a group with a dot is taken to be another project's.
func intendedKind(object resource.Object) *traffic.Kind {
	name, apiVersion := resource.String(object, "kind"), resource.String(object, "apiVersion")
	group, plain := groupOf(apiVersion), strings.ToLower(norm.NFKC.String(name[:min(len(name), maxKindLength)]))
	var meant *traffic.Kind
	for _, kind := range namedKinds {
		right := groupOf(kind.APIVersion)
		switch {
		case name == kind.Name && group == right && (kind != traffic.Rollout || apiVersion == kind.APIVersion):
			return nil
		case strings.EqualFold(group, right) && levenshtein.ComputeDistance(plain, strings.ToLower(kind.Name)) <= 1,
			strings.EqualFold(name, kind.Name) && group != "" && !strings.Contains(group, "."):
			meant = kind
		}
	}
	return meant
}

// IsRollout reports whether an object is a Rollout, even one whose kind is misspelt.
func IsRollout(object resource.Object) bool {
	return resource.String(object, "kind") == traffic.Rollout.Name || intendedKind(object) == traffic.Rollout
}

// mistakesIn returns what is wrong with the way that an object is written.
func mistakesIn(found manifest.Object, ref traffic.Ref) error {
	var errs []error
	add := func(id string, path []string, err error) {
		if len(errs) < maxMistakes {
			errs = append(errs, &traffic.Finding{ID: id, Err: &FieldError{Path: path, Err: err}})
		}
	}
	invalid := checks.InvalidObject
	if ref.Kind == traffic.Rollout {
		invalid = checks.InvalidRollout
	}
	if kind := intendedKind(found.Object); kind != nil {
		add(invalid, []string{"kind"}, ref.Errorf("Kubernetes has no kind %.60q in %.60q",
			found.Object["kind"], found.Object["apiVersion"]).
			WithHint("write apiVersion: %s and kind: %s", kind.APIVersion, kind.Name))
	}
	for _, path := range found.Repeated {
		if field := strings.Join(path, "."); routingField.MatchString(field) && !podField.MatchString(field) {
			add(checks.RepeatedKey, path, ref.Errorf("it has the key %.200q twice, and only the last counts", field).
				WithHint("%s", remedyForRepeated(path)))
		}
	}
	eachQuotedNumber(found.Object["spec"], []string{"spec"}, func(path []string, text string) {
		add(invalid, path, ref.Errorf("%.200s is the text %.20q, where Kubernetes wants a number",
			strings.Join(path, "."), text).WithHint("write it with no quotes and no percent sign"))
	})
	return errors.Join(errs...)
}

func remedyForRepeated(path []string) string {
	switch plural := plurals[path[len(path)-1]]; {
	case plural != "" && slices.Contains(path, "trafficRouting"):
		return "write it once, and list several objects under " + plural
	case len(path) > 2 && path[len(path)-3] == "steps":
		return "begin each step with a dash"
	}
	return "write it once, with all that it is to hold"
}

// eachQuotedNumber calls found with the path and the text of each number that is written as text.
func eachQuotedNumber(value any, path []string, found func(path []string, text string)) {
	if text, ok := value.(string); ok && numberText.MatchString(text) && numberKey.MatchString(path[len(path)-1]) {
		found(slices.Clone(path), text)
	}
	for i, item := range resource.List(value) {
		eachQuotedNumber(item, append(path, strconv.Itoa(i)), found)
	}
	object := resource.Map(value)
	for _, key := range slices.Sorted(maps.Keys(object)) {
		if !slices.Contains(freeKeys, key) {
			eachQuotedNumber(object[key], append(path, key), found)
		}
	}
}
