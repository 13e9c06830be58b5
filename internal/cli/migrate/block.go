package migrate

import (
	"strings"

	"go.yaml.in/yaml/v3"
)

func indent(n *yaml.Node) string { return strings.Repeat(" ", n.Column-1) }

// unit returns one level of indentation, as a trafficRouting has it.
func (s *source) unit(routing entry) string {
	inner := s.margin(entries(routing.value())[0].key())
	if more, ok := strings.CutPrefix(inner, s.margin(routing.key())); ok && (more != "" || isFlow(routing.value())) {
		return more
	}
	return "  "
}

// top returns where an entry in block style begins: at its key, or at the comment directly above that.
func (s *source) top(e entry) int {
	line := s.lineOf(s.offset(e.key()))
	for line > 0 && strings.HasPrefix(s.of(s.lines[line-1]), indent(e.key())+"#") {
		line--
	}
	return s.lines[line].start + e.key().Column - 1
}

// bottom is the end of the last line that belongs to an entry in block style.
func (s *source) bottom(e entry) int {
	last, depth := s.lineOf(s.offset(e.key())), e.key().Column-1
	if isFlow(e.value()) {
		last = s.lineOf(s.scan(e.value()).close)
	}
	end := s.lines[last].end
	for _, line := range s.lines[last+1:] {
		content := strings.TrimLeft(s.of(line), " \t")
		margin := len(s.of(line)) - len(content)
		switch {
		case content == "":
		case margin > depth, margin == depth && (content == "-" || strings.HasPrefix(content, "- ")),
			content[0] == ']', content[0] == '}':
			end = line.end
		case content[0] != '#':
			return end
		}
	}
	return end
}

// dropLines removes the lines of a span, with the break before them.
func (s *source) dropLines(at span) edit {
	return edit{span{s.lines[s.lineOf(at.start)-1].end, at.end}, ""}
}

// toBlockStyle rewrites a value in flow style, or a null, in block style. An empty value leaves the bare key. It makes
// no edit that would lose an anchor or a comment.
func (s *source) toBlockStyle(e entry, unit string) []edit {
	value, margin := e.value(), indent(e.key())+unit
	if value.Anchor != "" || isFlow(value) && s.scan(value).commented {
		return nil
	}
	var body strings.Builder
	for _, child := range entries(value) {
		end := s.covering(child).end
		// A value may be left out.
		text := shift(s.text[min(s.offset(child.value()), end):end], s.margin(child.key()), margin)
		body.WriteString(s.eol(e.key()) + margin + strings.TrimSpace(s.keyText(child)+": "+text))
	}
	whole := span{len(strings.TrimRight(s.text[:s.offset(value)], " \t")), s.valueEnd(e)}
	end := s.lines[s.lineOf(whole.end)].end
	return []edit{{whole, ""}, {span{end, end}, body.String()}}
}
