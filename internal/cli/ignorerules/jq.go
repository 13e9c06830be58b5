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
		if len(s.conditions)+len(s.except) == 0 {
			continue
		}
		filters, path = append(filters, path), ""
		if len(s.conditions) > 0 {
			filters = append(filters, "select("+s.conditions.jq()+")")
		}
		for _, excepted := range s.except {
			filters = append(filters, "select("+excepted.jq()+" | not)")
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

func (cs conditions) jq() string {
	parts := make([]string, len(cs))
	for i, c := range cs {
		field := ""
		for _, key := range c.path {
			field = jqMember(field, key)
		}
		parts[i] = field + " == " + resource.Text(c.text)
		if c.pattern != nil {
			parts[i] = field + ` // "" | test(` + resource.Text(c.pattern.String()) + ")"
		}
		if c.pattern != nil && len(cs) > 1 {
			parts[i] = "(" + parts[i] + ")"
		}
	}
	return strings.Join(parts, " and ")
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
