package migrate

import "strings"

// layout is how a mapping is written, so that new text looks the same.
type layout struct {
	flow         bool
	colon, space string
	eol          string // empty when the entries share a line
	margin, unit string
}

func (s *source) layoutOf(e entry, unit string) layout {
	if !isFlow(e.parent) {
		return layout{colon: ":", eol: s.eol(e.key()), margin: indent(e.key()), unit: unit}
	}
	m := layout{flow: true, colon: ": ", space: " ", margin: s.margin(e.key())}
	if rest := s.text[s.offset(e.key())+len(s.keyText(e)):]; rest[0] == ':' && rest[1] > ' ' {
		m.colon, m.space = ":", ""
	}
	if s.startsLine(e.key()) {
		m.eol, m.unit = s.eol(e.key()), unit
	}
	return m
}

// separator returns the text between two entries.
func (m layout) separator() string {
	switch {
	case !m.flow:
		return m.eol + m.margin
	case m.eol == "":
		return "," + m.space
	}
	return "," + m.eol + m.margin
}

func (m layout) deeper() layout {
	m.margin += m.unit
	return m
}

// braces wraps entries as the value of a key at this margin.
func (m layout) braces(text string) string {
	switch {
	case !m.flow:
		return m.eol + m.margin + m.unit + text
	case m.eol == "":
		return "{" + text + "}"
	}
	return "{" + m.eol + m.margin + m.unit + text + m.eol + m.margin + "}"
}

// nest returns the text of runs of entries, nested under keys. A run is entries that follow each other.
func (s *source) nest(runs [][]entry, keys []string, m layout) string {
	if len(keys) > 0 {
		return encodeInline(keys[0], runs[0][0].key()) + m.colon + m.braces(s.nest(runs, keys[1:], m.deeper()))
	}
	texts := make([]string, len(runs))
	for i, run := range runs {
		texts[i] = shift(s.of(s.covering(run...)), s.margin(run[0].key()), m.margin)
	}
	return strings.Join(texts, m.separator())
}
