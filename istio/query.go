package istio

import (
	"regexp"
	"regexp/syntax"
	"unicode"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/stringmatch"
)

// withQuery turns a match on the path into one on the :path header, which also holds the query.
func withQuery(path stringmatch.Match) stringmatch.Match {
	const query = `(\?.*)?`
	switch path.Type {
	case stringmatch.Exact:
		return stringmatch.Regex.Is(regexp.QuoteMeta(path.Value) + query)
	case stringmatch.Regex:
		if tree, err := syntax.Parse(path.Value, syntax.Perl); err == nil { // stepMatches has checked it.
			keepToPath(tree)
			return stringmatch.Regex.Is("(?:" + tree.String() + ")" + query)
		}
	default:
	}
	return path
}

// keepToPath rewrites a regex so that it matches no ?, and so that a $ in it still allows a query to follow.
func keepToPath(re *syntax.Regexp) {
	switch re.Op {
	case syntax.OpEndText, syntax.OpEndLine:
		re.Op = syntax.OpEmptyMatch
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		re.Op, re.Rune = syntax.OpCharClass, []rune{0, '?' - 1, '?' + 1, unicode.MaxRune}
	case syntax.OpCharClass:
		var bounds []rune
		for i := 0; i < len(re.Rune); i += 2 {
			low, high := re.Rune[i], re.Rune[i+1]
			if low < '?' {
				bounds = append(bounds, low, min(high, '?'-1))
			}
			if high > '?' {
				bounds = append(bounds, max(low, '?'+1), high)
			}
		}
		re.Rune = bounds
	default:
		for _, sub := range re.Sub {
			keepToPath(sub)
		}
	}
}
