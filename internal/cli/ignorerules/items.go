package ignorerules

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"k8s.io/utils/ptr"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
)

// condition requires that a field of a list item equals text, or matches pattern if there is one.
type condition struct {
	path    []string
	text    string
	pattern *regexp.Regexp
}

func (c condition) match(item any) bool {
	if c.pattern != nil {
		return c.pattern.MatchString(resource.String(item, c.path...))
	}
	return resource.String(item, c.path...) == c.text
}

// conditions must all pass.
type conditions []condition

func (cs conditions) match(item any) bool {
	return !slices.ContainsFunc(cs, func(c condition) bool { return !c.match(item) })
}

// object returns the smallest item that meets the conditions.
func (cs conditions) object() resource.Object {
	item := resource.Object{}
	for _, c := range cs {
		item = resource.With(item, c.text, c.path...)
	}
	return item
}

// unlike returns the conditions that none of the items meets, or all of them if each is met by some item. A copy of an
// Ingress path is then known by its backend alone, and the rule still holds when the path is edited.
func (cs conditions) unlike(items []any) conditions {
	own := slices.DeleteFunc(slices.Clone(cs), func(c condition) bool { return slices.ContainsFunc(items, c.match) })
	if len(own) == 0 {
		return cs
	}
	return own
}

// names finds the parts of a new item's name that vary from one update to the next.
type names struct{ parts *regexp.Regexp }

const numberPattern = "-[0-9]+"

// newNames returns the names for some updates. Numbers within the users' own names do not count as varying.
func newNames(updates []Update) names {
	var given []string
	for _, update := range updates {
		given = append(given, update.Rollout.Name)
		for _, route := range rollout.Routing(update.Rollout).ManagedRoutes {
			given = append(given, route.Name)
		}
		for _, step := range rollout.Canary(update.Rollout).Steps {
			for _, template := range ptr.Deref(step.Experiment, v1alpha1.RolloutExperimentStep{}).Templates {
				given = append(given, "-"+template.Name, ptr.Deref(template.Service, v1alpha1.TemplateService{}).Name)
			}
		}
	}
	given = slices.DeleteFunc(given, func(name string) bool { return !strings.ContainsAny(name, "0123456789") })
	slices.SortFunc(given, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	choices := []string{"(-" + sampleExperiment + ")"}
	for _, name := range given {
		choices = append(choices, regexp.QuoteMeta(strings.ToValidUTF8(name, "")))
	}
	return names{regexp.MustCompile(strings.Join(append(choices, "("+numberPattern+`)\b`), "|"))}
}

// generalize gives a pattern to each text that has an Experiment's name, or a number such as a weight or a copy's.
func (n names) generalize(cs conditions) conditions {
	if n.parts == nil {
		return cs
	}
	cs = slices.Clone(cs)
	for i, c := range cs {
		pattern, end := "", 0
		for _, at := range n.parts.FindAllStringSubmatchIndex(c.text, -1) {
			switch before := regexp.QuoteMeta(c.text[end:at[0]]); {
			case at[2] >= 0:
				pattern, end = pattern+before+"-"+experimentPattern, at[1]
			case at[4] >= 0:
				pattern, end = pattern+before+numberPattern, at[1]
			}
		}
		if end > 0 {
			cs[i].pattern, _ = regexp.Compile("^" + pattern + regexp.QuoteMeta(c.text[end:]) + "$") // JSON is valid UTF-8.
		}
	}
	return cs
}
