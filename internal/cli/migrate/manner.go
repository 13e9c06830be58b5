package migrate

import "strings"

// manner is how a mapping is written, so that new text looks the same.
type manner struct {
	flow         bool
	colon, space string
	eol          string // empty when the entries share a line
	margin, unit string
}

func (s *source) mannerOf(e entry, unit string) manner {
	if !isFlow(e.parent) {
		return manner{colon: ":", eol: s.eol(e.key()), margin: indent(e.key()), unit: unit}
	}
	m := manner{flow: true, colon: ": ", space: " ", margin: s.margin(e.key())}
	if rest := s.text[s.offset(e.key())+len(s.keyText(e)):]; rest[0] == ':' && rest[1] > ' ' {
		m.colon, m.space = ":", ""
	}
	if s.leads(e.key()) {
		m.eol, m.unit = s.eol(e.key()), unit
	}
	return m
}

// separator stands between two entries.
func (m manner) separator() string {
	switch {
	case !m.flow:
		return m.eol + m.margin
	case m.eol == "":
		return "," + m.space
	}
	return "," + m.eol + m.margin
}

func (m manner) deeper() manner {
	m.margin += m.unit
	return m
}

// braces wraps entries as the value of a key at this margin.
func (m manner) braces(text string) string {
	switch {
	case !m.flow:
		return m.eol + m.margin + m.unit + text
	case m.eol == "":
		return "{" + text + "}"
	}
	return "{" + m.eol + m.margin + m.unit + text + m.eol + m.margin + "}"
}

// nest writes runs of entries under keys.
func (s *source) nest(runs [][]entry, keys []string, m manner) string {
	if len(keys) > 0 {
		return spell(keys[0], runs[0][0].key()) + m.colon + m.braces(s.nest(runs, keys[1:], m.deeper()))
	}
	texts := make([]string, len(runs))
	for i, run := range runs {
		texts[i] = shift(s.of(s.covering(run...)), s.margin(run[0].key()), m.margin)
	}
	return strings.Join(texts, m.separator())
}
