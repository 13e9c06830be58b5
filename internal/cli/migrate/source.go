package migrate

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"slices"
	"sort"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// byteOrderMark is a byte-order mark, which files joined with cat keep.
const byteOrderMark = "\ufeff"

var (
	lineBreak = regexp.MustCompile("\r\n|[\r\n]")
	laterLine = regexp.MustCompile("[\r\n][^\r\n]+")
	comment   = regexp.MustCompile("#[^\r\n]*")
	// asYAML replaces what JSON allows and the YAML parser refuses. Only positions and keys are read, so substitutes of
	// the same length will do.
	asYAML = strings.NewReplacer(`\\`, `\\`, `\/`, `\_`, `\ud`, `\u0`, `\uD`, `\u0`, "\t", " ")
)

// source is YAML or JSON text with the position of each node. It ends in a line break.
type source struct {
	text string
	docs []*yaml.Node
	// lines have no breaks. They keep a look-up quick when a large file is all on one line.
	lines []span
}

type span struct{ start, end int }

// edit replaces a span of the text.
type edit struct {
	span
	text string
}

// splitJSONStream cuts a run of JSON values, which is not YAML, into texts that are.
func splitJSONStream(text string) []string {
	var parts []string
	decoder := json.NewDecoder(strings.NewReader(strings.ReplaceAll(text, "\n"+byteOrderMark, "\n   ")))
	for start := 0; ; {
		var value json.RawMessage
		err := decoder.Decode(&value)
		if errors.Is(err, io.EOF) && len(parts) > 0 {
			parts[len(parts)-1] += text[start:]
			return parts
		} else if err != nil {
			return []string{text}
		}
		end := int(decoder.InputOffset())
		parts, start = append(parts, text[start:end]), end
	}
}

// ascii replaces each byte beyond ASCII. The parser's columns then count bytes, and its only line breaks are CR and LF.
func ascii(text string) string {
	masked := []byte(text)
	for i, c := range masked {
		if c >= utf8.RuneSelf {
			masked[i] = '_'
		}
	}
	return string(masked)
}

func parse(text string) (*source, error) {
	s, start := &source{text: text}, 0
	for _, at := range lineBreak.FindAllStringIndex(text, -1) {
		s.lines, start = append(s.lines, span{start, at[0]}), at[1]
	}
	s.lines = append(s.lines, span{start, len(text)})
	masked := ascii(strings.ReplaceAll(text, "\n"+byteOrderMark, "\n"))
	if json.Valid([]byte(masked)) {
		masked = asYAML.Replace(masked)
	}
	decoder := yaml.NewDecoder(strings.NewReader(masked))
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return s, nil
		} else if err != nil {
			return nil, err
		}
		s.docs = append(s.docs, document.Content...)
	}
}

// apply returns the text after edits, or as it is if they overlap.
func (s *source) apply(edits []edit) string {
	slices.SortStableFunc(edits, func(a, b edit) int { return cmp.Or(a.start-b.start, a.end-b.end) })
	var out strings.Builder
	at := 0
	for _, e := range slices.Compact(edits) { // Rollouts in a List can share one trafficRouting.
		if e.start < at || e.end < e.start {
			return s.text
		}
		out.WriteString(s.text[at:e.start] + e.text)
		at = e.end
	}
	return out.String() + s.text[at:]
}

func (s *source) of(at span) string { return s.text[at.start:at.end] }

// offset is where a node begins, with its anchor or tag.
func (s *source) offset(n *yaml.Node) int {
	line := s.lines[min(n.Line, len(s.lines))-1]
	start := line.end - len(strings.TrimPrefix(s.of(line), byteOrderMark))
	return min(start+n.Column-1, len(s.text)-1)
}

// lineOf is the index of the line that has an offset.
func (s *source) lineOf(at int) int {
	return sort.Search(len(s.lines), func(i int) bool { return s.lines[i].end >= at })
}

// eol is the break that ends a node's line.
func (s *source) eol(n *yaml.Node) string {
	line := s.lineOf(s.offset(n))
	return s.text[s.lines[line].end:s.lines[line+1].start]
}

// margin is the white space that begins a node's line.
func (s *source) margin(n *yaml.Node) string {
	line := s.of(s.lines[s.lineOf(s.offset(n))])
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}

// startsLine reports whether a node is the first thing on its line.
func (s *source) startsLine(n *yaml.Node) bool { return len(s.margin(n)) == n.Column-1 }

// shift changes the margin of each line but the first from one to another.
// An empty line stays empty, so that shifting back restores the text.
func shift(text, from, to string) string {
	return laterLine.ReplaceAllStringFunc(text, func(line string) string {
		if rest, ok := strings.CutPrefix(line[1:], from); ok {
			return line[:1] + to + rest
		}
		return line
	})
}
