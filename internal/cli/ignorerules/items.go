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

// test asks that a field of an item has a text, or that it fits a pattern if there is one.
type test struct {
	path    []string
	text    string
	pattern *regexp.Regexp
}

func (t test) match(item any) bool {
	if t.pattern != nil {
		return t.pattern.MatchString(resource.String(item, t.path...))
	}
	return resource.String(item, t.path...) == t.text
}

// tests must all pass.
type tests []test

func (ts tests) match(item any) bool {
	return !slices.ContainsFunc(ts, func(t test) bool { return !t.match(item) })
}

// object returns the least item that passes.
func (ts tests) object() resource.Object {
	item := resource.Object{}
	for _, t := range ts {
		item = resource.With(item, t.text, t.path...)
	}
	return item
}

// unlike returns the tests that none of some items passes, or all if there are none. A copy of
// a path is then known by its backend alone, and the rule still holds when the path is edited.
func (ts tests) unlike(items []any) tests {
	own := slices.DeleteFunc(slices.Clone(ts), func(t test) bool { return slices.ContainsFunc(items, t.match) })
	if len(own) == 0 {
		return ts
	}
	return own
}

// names tells the parts of a new item's name that the Rollouts give from those that vary from one update to the next.
type names struct{ parts *regexp.Regexp }

const numberPattern = "-[0-9]+"

// newNames keeps the numbers in the users' own names.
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
func (n names) generalize(ts tests) tests {
	if n.parts == nil {
		return ts
	}
	ts = slices.Clone(ts)
	for i, t := range ts {
		pattern, end := "", 0
		for _, at := range n.parts.FindAllStringSubmatchIndex(t.text, -1) {
			switch before := regexp.QuoteMeta(t.text[end:at[0]]); {
			case at[2] >= 0:
				pattern, end = pattern+before+"-"+experimentPattern, at[1]
			case at[4] >= 0:
				pattern, end = pattern+before+numberPattern, at[1]
			}
		}
		if end > 0 {
			ts[i].pattern, _ = regexp.Compile("^" + pattern + regexp.QuoteMeta(t.text[end:]) + "$") // JSON is valid UTF-8.
		}
	}
	return ts
}
