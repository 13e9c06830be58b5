package migrate

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const quoted = `"(?:[^"\\\n]|\\.)*"`

var (
	// commentOrString finds the comments of YAML, Helm and Jinja. It also matches strings, so that a # in one begins no
	// comment.
	commentOrString = regexp.MustCompile(quoted + `|(?s:\{\{-?\s*/\*.*?\*/\s*-?\}\}|\{#.*?#\})|(?m:(?:^|[ \t])#.*)`)
	// outlineToken finds a template's action, a key with a null that may follow, a string, or a brace.
	outlineToken = regexp.MustCompile(`(?s:\{\{.*?\}\}|\{%.*?%\})|(?:(` + quoted + `|'[^'\n]*') *:|([\w./-]+) *:\B)` +
		`( *(?:null\b|~))?|` + quoted + `|[{}]`)
	controlAction = regexp.MustCompile(`^\{(%|\{-?\s*((if|else|end|with|range|define)\b|\$\w+ *:?=))`)
	indentAction  = regexp.MustCompile(`indent[ (](\d+)`)
)

// withoutComments removes comments, and keeps each line at its number.
func withoutComments(text string) string {
	return commentOrString.ReplaceAllStringFunc(text, func(found string) string {
		if found[0] == '"' {
			return found
		}
		return strings.Repeat("\n", strings.Count(found, "\n"))
	})
}

// outline is the keys below trafficRouting in a text that need not parse, such as a template.
type outline struct {
	// line is that of the first trafficRouting.
	line int
	// keys are the paths that are written out, and filled those whose content comes from a template's action.
	keys, filled [][]string
	// branches is true if a template chooses between parts of it.
	branches bool
}

func has(paths [][]string, path ...string) bool {
	return slices.ContainsFunc(paths, func(other []string) bool { return slices.Equal(other, path) })
}

// level is a key whose value is being read. Within braces it has a depth, and outside them its column counts.
type level struct {
	key           string
	column, depth int
}

// cursor is the place in a trafficRouting, whose own key is the first level. Outside one it has no level.
type cursor struct {
	levels []level
	depth  int
}

// advance closes the keys whose values end before a token at column, and returns the path of those that are still open.
func (c *cursor) advance(column int) (path []string, inside bool) {
	c.levels = slices.DeleteFunc(c.levels, func(l level) bool {
		return l.depth > c.depth || l.depth == c.depth && (c.depth > 0 || l.column >= column)
	})
	for _, l := range c.levels[min(1, len(c.levels)):] {
		path = append(path, l.key)
	}
	return path, len(c.levels) > 0
}

// outlineOf returns the outline of a text, which must have no comments.
func outlineOf(text string) (o outline) {
	if strings.Contains(text, routingPath[3]) {
		o.read(text)
	}
	return o
}

func (o *outline) read(text string) {
	var c cursor
	line, lineStart, seen := 1, 0, 0
	for _, at := range outlineToken.FindAllStringSubmatchIndex(text, -1) {
		if i := strings.LastIndexByte(text[seen:at[0]], '\n'); i >= 0 {
			line, lineStart = line+strings.Count(text[seen:at[0]], "\n"), seen+i+1
		}
		seen = at[0]
		token, column := text[at[0]:at[1]], at[0]-lineStart
		switch keyEnd := max(at[3], at[5]); {
		case keyEnd >= 0:
			key := strings.Trim(text[at[0]:keyEnd], `"'`)
			if path, inside := c.advance(column); inside {
				c.levels = append(c.levels, level{key, column, c.depth})
				if at[6] < 0 { // In Helm values, null removes a key.
					o.keys = append(o.keys, append(path, key))
				}
			} else if key == routingPath[3] {
				c, o.line = cursor{levels: []level{{key, column, 0}}}, cmp.Or(o.line, line)
			}
		case token == "{":
			c.depth++
		case token == "}":
			if c.depth--; c.depth <= 0 && len(c.levels) > 1 && c.levels[1].depth > 0 {
				c.levels = nil
			}
		case token[0] == '{':
			o.addAction(c, token, column)
		case strings.Contains(token, routingPath[3]): // Values may be written as one string.
			inner, _ := strconv.Unquote(token)
			o.line = cmp.Or(o.line, line)
			o.read(withoutComments(inner))
		}
	}
}

// addAction records a template's {{ }} action. It does not move the cursor, since an action may be at any column.
func (o *outline) addAction(c cursor, action string, column int) {
	if found := indentAction.FindStringSubmatch(action); found != nil {
		column, _ = strconv.Atoi(found[1])
	}
	if controlAction.MatchString(action) {
		o.branches = o.branches || len(c.levels) > 0
		return
	}
	c.levels = slices.Clone(c.levels)
	if path, inside := c.advance(column); inside {
		o.filled = append(o.filled, path)
	}
}
