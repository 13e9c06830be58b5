package render

import (
	"cmp"
	"maps"
	"regexp"
	"strings"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/manifest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

const substituteKey = "kustomize.toolkit.fluxcd.io/substitute"

// variable matches ${name}, ${name:=default} and their escaped form, which begins with two dollar signs.
var variable = regexp.MustCompile(`\$?\$\{(\w+)(?::?[=-]([^}]*))?\}`)

// postBuild has the variables of a Flux Kustomization.
type postBuild struct {
	Substitute     map[string]string
	SubstituteFrom []reference
}

// substitute fills in the variables of a job's objects. If the input lacks a ConfigMap or Secret of substituteFrom, an
// unknown variable stays as it is. That is an error in a Rollout's strategy.
func (p *postBuild) substitute(j *job) error {
	values, complete := map[string]string{}, true
	for _, ref := range p.SubstituteFrom {
		data, _ := j.dataOf(ref)
		complete = complete && (data != nil || ref.Optional)
		maps.Copy(values, data)
	}
	maps.Copy(values, p.Substitute)
	for i, o := range j.objects {
		if resource.Annotation(o.Object, substituteKey) == "disabled" ||
			resource.String(o.Object, "metadata", "labels", substituteKey) == "disabled" {
			continue
		}
		text := string(asFile(o.Object).data)
		if !strings.Contains(text, "${") {
			continue
		}
		filled, err := (&file{data: []byte(fill(text, values, complete))}).mapping()
		if err != nil {
			return hint("correct or quote the variables", "%s does not parse once its variables are filled in: %s",
				nameOf(o.Object), unreadable(err).Message)
		}
		j.objects[i].Object = filled
		if _, rest, left := strings.Cut(resource.Text(resource.Get(filled, "spec", "strategy")), "${"); left && isRollout(o) {
			name, _, _ := strings.Cut(rest, "}")
			j.fail(hint("give lint the ConfigMap of substituteFrom too, or give the variable a default",
				"the strategy of %s has the variable ${%s}, which lint cannot fill in", nameOf(filled), name))
		}
	}
	return nil
}

// fill replaces the variables in a text. It stops once the text is past the limit of a file, so that a long value used
// many times cannot fill the memory.
func fill(text string, values map[string]string, complete bool) string {
	size := len(text)
	return variable.ReplaceAllStringFunc(text, func(use string) string {
		parts := variable.FindStringSubmatch(use)
		value, known := values[parts[1]]
		size += len(value)
		switch {
		case strings.HasPrefix(use, "$$"):
			return use[1:]
		case !known && !complete && parts[2] == "", size > manifest.MaxInput:
			return use
		}
		return cmp.Or(strings.ReplaceAll(value, "\n", ""), parts[2])
	})
}
