package migrate

import (
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// flow is where the parts of a collection in flow style lie. JSON is in that style too. The parser gives only where a
// node begins, and not where it ends.
type flow struct {
	close     int    // the last bracket
	items     []span // without the comments and space around them
	commas    []int  // the comma after each item that has one
	commented bool
}

// token finds the piece of a flow collection with which a text begins.
var token = regexp.MustCompile(`(?s)^(?:` + strings.Join([]string{
	`\s+`,
	`#[^\r\n]*`,
	`"(?:[^"\\]|\\.)*"`,
	`'(?:[^']|'')*'`,
	`[&!][^\s,\]}]*`, // an anchor or a tag
	`[\[\]{},:]`,
	// A plain scalar may hold spaces and quotes. A # ends it only after a space, and a colon only before one.
	`.(?:\s*[^\s,\[\]{}#:]|#|\s*:[^\s,\[\]{}])*`,
}, "|") + `)`)

func (s *source) tokenAt(at int) string { return token.FindString(s.text[at:]) }

func (s *source) scan(n *yaml.Node) flow {
	at := s.offset(n)
	f := flow{close: len(s.text) - 1}
	var depth int
	var piece string
	for at += max(0, strings.IndexAny(s.text[at:], "{[")) + 1; at < len(s.text); at += len(piece) {
		switch piece = s.tokenAt(at); {
		case piece[0] <= ' ':
			continue
		case piece[0] == '#':
			f.commented = f.commented || depth == 0
			continue
		case piece == "," && depth == 0:
			f.commas = append(f.commas, at)
			continue
		case piece == "{" || piece == "[":
			depth++
		case piece == "}" || piece == "]":
			if depth--; depth < 0 {
				f.close = at
				return f
			}
		}
		if len(f.items) <= len(f.commas) {
			f.items = append(f.items, span{start: at})
		}
		f.items[len(f.items)-1].end = at + len(piece)
	}
	return f
}

// cutFlow removes a run of entries in flow style with one comma, and leaves the comments around it.
func (s *source) cutFlow(run []entry) []edit {
	f, first, last := s.scan(run[0].parent), run[0], run[len(run)-1]
	gone, wide := s.covering(run...), s.covering(run...)
	if !last.last() {
		wide.end = f.items[last.index+1].start
	} else if first.index > 0 {
		wide.start = f.items[first.index-1].end
	}
	if !strings.Contains(s.text[wide.start:gone.start]+s.text[gone.end:wide.end], "#") {
		return []edit{{wide, ""}}
	}
	if last.index < len(f.commas) {
		return []edit{{gone, ""}, {span{f.commas[last.index], f.commas[last.index] + 1}, ""}}
	}
	return []edit{{gone, ""}}
}
