package proxy

import (
	"fmt"
	"regexp/syntax"
	"strings"
	"unicode/utf8"
)

// Size is what a cloud load balancer counts in one of its rules.
type Size struct {
	Values, Wildcards int
	// LargestCondition is the most values of one condition, and LongestValue the most characters of one value.
	LargestCondition, LongestValue int
}

// Add counts one condition.
func (s *Size) Add(globs, regexes []string) {
	s.Values += len(globs) + len(regexes)
	s.LargestCondition = max(s.LargestCondition, len(globs)+len(regexes))
	for _, glob := range globs {
		s.Wildcards += strings.Count(glob, "*") + strings.Count(glob, "?")
		s.LongestValue = max(s.LongestValue, len(glob))
	}
	for _, regex := range regexes {
		s.LongestValue = max(s.LongestValue, len(regex))
	}
}

// Excess describes the first quota that a rule exceeds, or returns "". A quota of zero is no limit.
func (s Size) Excess(quota Size) string {
	for _, count := range []struct {
		has, most int
		what      string
	}{
		{s.LargestCondition, quota.LargestCondition, "values in one condition"},
		{s.Values, quota.Values, "values with its host and path"},
		{s.Wildcards, quota.Wildcards, "wildcards"},
		{s.LongestValue, quota.LongestValue, "characters in one value"},
	} {
		if count.most > 0 && count.has > count.most {
			return fmt.Sprintf("%d %s, and the quota is %d", count.has, count.what, count.most)
		}
	}
	return ""
}

// Lenient returns the quota for a rule that the user wrote, which is refused only if it is sure to fail. AWS's
// documents give both 5 and 6 wildcards, and it accepts a longer condition or value in some places.
func (s Size) Lenient() Size {
	if s == (Size{}) {
		return s
	}
	return Size{Values: s.Values, Wildcards: s.Wildcards + 1}
}

// RegexProgram estimates the size of the program that RE2 compiles a pattern to. It errs a little on the high side.
func RegexProgram(pattern string) int {
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return 0
	}
	const failAndMatch = 2
	return failAndMatch + instructions(parsed.Simplify())
}

func instructions(re *syntax.Regexp) (count int) {
	const beyondASCII = 6 // RE2 matches UTF-8 byte by byte.
	for _, sub := range re.Sub {
		count += instructions(sub)
	}
	switch re.Op {
	case syntax.OpLiteral:
		return len(string(re.Rune))
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return 2 + beyondASCII
	case syntax.OpCharClass:
		for i := 1; i < len(re.Rune); i += 2 {
			if re.Rune[i] >= utf8.RuneSelf {
				count += beyondASCII
			}
			count++
		}
	case syntax.OpCapture:
		count += 2
	case syntax.OpStar, syntax.OpPlus, syntax.OpQuest:
		count++
	default:
	}
	return count
}
