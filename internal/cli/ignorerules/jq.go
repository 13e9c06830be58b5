package ignorerules

import (
	"regexp"
	"strings"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

var jqIdentifier = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// jq spells the difference as a path expression. A JSON string is a jq string that interpolates nothing.
func (d difference) jq() string {
	var filters []string
	path := ""
	for _, s := range d.path {
		if !s.isItem() {
			path = jqMember(path, s.key)
			continue
		}
		path += "[]?"
		if len(s.tests)+len(s.except) == 0 {
			continue
		}
		filters, path = append(filters, path), ""
		if len(s.tests) > 0 {
			filters = append(filters, "select("+s.tests.jq()+")")
		}
		for _, spared := range s.except {
			filters = append(filters, "select("+spared.jq()+" | not)")
		}
	}
	if path != "" {
		filters = append(filters, path)
	}
	if d.emptied != nil {
		filters = append(filters, "select(. == "+resource.Text(d.emptied)+")")
	}
	return strings.Join(filters, " | ")
}

func (ts tests) jq() string {
	conditions := make([]string, len(ts))
	for i, t := range ts {
		field := ""
		for _, key := range t.path {
			field = jqMember(field, key)
		}
		conditions[i] = field + " == " + resource.Text(t.text)
		if t.pattern != nil {
			conditions[i] = field + ` // "" | test(` + resource.Text(t.pattern.String()) + ")"
		}
		if t.pattern != nil && len(ts) > 1 {
			conditions[i] = "(" + conditions[i] + ")"
		}
	}
	return strings.Join(conditions, " and ")
}

func jqMember(path, key string) string {
	switch {
	case jqIdentifier.MatchString(key):
		return path + "." + key
	case path == "":
		path = "."
	}
	return path + "[" + resource.Text(key) + "]"
}
