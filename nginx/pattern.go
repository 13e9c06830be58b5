package nginx

import (
	"errors"
	"fmt"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
)

const maxPattern = 4096

var errNotASCII = errors.New("is not ASCII, which NGINX and Traefik would read differently")

// patternOf converts a match to an anchored pattern that means the same in PCRE and in Go, in the few characters that
// ingress-nginx accepts: a@b becomes ^a\x40b$. A regex must match the whole value, as on Istio. Errors are worded to
// follow "the value".
func patternOf(match *v1alpha1.StringMatch) (string, error) {
	var p printer
	switch {
	case match == nil || *match == v1alpha1.StringMatch{}:
		return "", errors.New("is empty")
	case match.Exact != "":
		p.put("^").literal([]rune(match.Exact), false).put("$")
	case match.Prefix != "":
		p.put("^").literal([]rune(match.Prefix), false).put(".*") // Higress matches a pattern against the whole value.
	default:
		tree, err := syntax.Parse(match.Regex, syntax.Perl)
		if err != nil {
			return "", fmt.Errorf("is no RE2 regex (%w)", err)
		}
		// Simplify writes out {1,3}, whose comma would not get through.
		p.put("^").group(tree.Simplify()).put("$")
	}
	return p.text.String(), p.err
}

// printer writes a pattern. It keeps its first error, and then writes no more.
type printer struct {
	text strings.Builder
	err  error
}

func (p *printer) put(text string) *printer {
	if p.err == nil && p.text.Len()+len(text) > maxPattern {
		p.err = fmt.Errorf("makes a pattern longer than %d bytes", maxPattern)
	}
	if p.err == nil {
		p.text.WriteString(text)
	}
	return p
}

func (p *printer) char(r rune) *printer {
	switch {
	case r > unicode.MaxASCII:
		p.err = errNotASCII
		return p
	case unicode.IsLetter(r) || unicode.IsDigit(r):
		return p.put(string(r))
	}
	return p.put(fmt.Sprintf(`\x%02x`, r))
}

func (p *printer) literal(runes []rune, fold bool) *printer {
	for _, r := range runes {
		if fold && unicode.IsLetter(r) {
			p.put("[").char(unicode.ToLower(r)).char(unicode.ToUpper(r)).put("]")
		} else {
			p.char(r)
		}
	}
	return p
}

func (p *printer) group(re *syntax.Regexp) *printer { return p.put("(?:").node(re).put(")") }

var fixedOps = map[syntax.Op]string{
	syntax.OpEmptyMatch: "", syntax.OpAnyChar: ".", syntax.OpAnyCharNotNL: ".",
	syntax.OpBeginLine: "^", syntax.OpBeginText: "^", syntax.OpEndLine: "$", syntax.OpEndText: "$",
	syntax.OpWordBoundary: `\b`, syntax.OpNoWordBoundary: `\B`,
}

var repeats = map[syntax.Op]string{syntax.OpStar: "*", syntax.OpPlus: "+", syntax.OpQuest: "?"}

func (p *printer) node(re *syntax.Regexp) *printer {
	if text, ok := fixedOps[re.Op]; ok || p.err != nil {
		return p.put(text)
	}
	switch re.Op {
	case syntax.OpLiteral:
		p.literal(re.Rune, re.Flags&syntax.FoldCase != 0)
	case syntax.OpCharClass:
		p.class(re.Rune)
	case syntax.OpCapture:
		p.group(re.Sub[0])
	case syntax.OpStar, syntax.OpPlus, syntax.OpQuest:
		if sub := re.Sub[0]; sub.Op == syntax.OpCharClass || sub.Op == syntax.OpAnyCharNotNL {
			p.node(sub)
		} else {
			p.group(sub)
		}
		p.put(repeats[re.Op])
	case syntax.OpConcat:
		for _, sub := range re.Sub {
			p.node(sub)
		}
	case syntax.OpAlternate:
		separator := "(?:"
		for _, sub := range re.Sub {
			p.put(separator).node(sub)
			separator = "|"
		}
		p.put(")")
	default:
		p.err = errors.New("can match nothing")
	}
	return p
}

// class prints a character class from pairs of bounds. One that reaches past ASCII must include everything there, and
// is printed negated.
func (p *printer) class(bounds []rune) {
	negated := slices.Contains(bounds, unicode.MaxRune)
	if negated {
		bounds = complement(bounds)
	}
	var body printer
	for pair := range slices.Chunk(bounds, 2) {
		switch first, last := pair[0], pair[1]; {
		case first < last:
			body.char(first).put("-").char(last)
		case first == last && first != 'ſ' && first != '\u212a': // Ignoring case brings in the long s and the Kelvin sign.
			body.char(first)
		}
	}
	switch {
	case body.err != nil:
		p.err = body.err
	case body.text.Len() == 0 && negated:
		p.put(".")
	case body.text.Len() == 0:
		p.err = errors.New("can match nothing")
	case negated:
		p.put("[^" + body.text.String() + "]")
	default:
		p.put("[" + body.text.String() + "]")
	}
}

// complement returns the gap before each pair of bounds. The first may be empty.
func complement(bounds []rune) (gaps []rune) {
	var next rune
	for pair := range slices.Chunk(bounds, 2) {
		gaps, next = append(gaps, next, pair[0]-1), pair[1]+1
	}
	return gaps
}
