package alb

import (
	"encoding/json"
	"strings"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/elb"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/ingress"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// conditions reads the conditions annotation of a backend.
func (r *router) conditions(ref traffic.Ref, live resource.Object, name string) ([]elb.Condition, error) {
	key := r.key("conditions", name)
	var conditions []elb.Condition
	if text := resource.Annotation(live, key); strings.TrimSpace(text) != "" {
		if err := json.Unmarshal([]byte(text), &conditions); err != nil {
			return nil, ref.Errorf("annotation %s is not a JSON list of conditions (%w)", key, err).WithHint("correct it")
		}
	}
	return conditions, nil
}

// pathConditions returns the conditions of the listener rule that LBC makes of a path. Annotated hosts and paths join
// the path's own.
func (r *router) pathConditions(live resource.Object, path ingress.Path, annotated []elb.Condition) []elb.Condition {
	var hosts, paths elb.Values
	if path.Host != "" {
		hosts.Globs = []string{path.Host}
	}
	switch prefix := strings.TrimSuffix(path.Path, "/"); {
	case path.Path == "":
	case path.Type == "Prefix" && prefix == "":
		paths.Globs = []string{"/*"}
	case path.Type == "Prefix":
		paths.Globs = []string{prefix, prefix + "/*"}
	case path.Type != "Exact" && r.isOn(live, "use-regex-path-match"):
		paths.Regexes = []string{path.Path[1:]}
	default:
		paths.Globs = []string{path.Path}
	}
	var conditions []elb.Condition
	for _, condition := range annotated {
		values := condition.Values()
		if into := map[string]*elb.Values{elb.HostField: &hosts, elb.PathField: &paths}[condition.Field]; into != nil {
			into.Globs, into.Regexes = append(into.Globs, values.Globs...), append(into.Regexes, values.Regexes...)
		} else {
			conditions = append(conditions, condition)
		}
	}
	conditions = append(conditions, elb.Condition{Field: elb.HostField, Host: &hosts},
		elb.Condition{Field: elb.PathField, Path: &paths})
	if elb.Summarise(conditions) == "" {
		paths.Globs = []string{"/*"}
	}
	return conditions
}
