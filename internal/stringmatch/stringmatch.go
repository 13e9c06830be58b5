// Package stringmatch compares and combines conditions on one value of a request, such as a header.
package stringmatch

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
)

// ErrDisjoint says that no request meets two conditions at once.
var ErrDisjoint = errors.New("no request matches both")

// Type is how a value is compared, in the spelling of Argo and Istio.
type Type string

// The types. A regex must match the whole value.
const (
	Exact  Type = "exact"
	Prefix Type = "prefix"
	Regex  Type = "regex"
)

// Match is one condition. The zero value only asks that there be a value.
type Match struct {
	Type  Type
	Value string
}

// Is returns the condition of this type.
func (t Type) Is(value string) Match { return Match{Type: t, Value: value} }

// Of converts the condition of a header or mirror step. A nil or empty one gives the zero Match.
func Of(m *v1alpha1.StringMatch) Match {
	switch {
	case m == nil:
	case m.Exact != "":
		return Exact.Is(m.Exact)
	case m.Prefix != "":
		return Prefix.Is(m.Prefix)
	case m.Regex != "":
		return Regex.Is(Embeddable(m.Regex))
	}
	return Match{}
}

// escapes finds each escape of a regex. Text after \Q is literal up to \E, or to the end.
var escapes = regexp.MustCompile(`(?s)\\Q.*?(?:\\E|$)|\\.`)

// Embeddable returns a regex that is safe to put inside another. It replaces each \Q section with quoted text, since
// one without \E would swallow whatever follows it.
func Embeddable(regex string) string {
	return escapes.ReplaceAllStringFunc(regex, func(escape string) string {
		if literal, quoted := strings.CutPrefix(escape, `\Q`); quoted {
			return regexp.QuoteMeta(strings.TrimSuffix(literal, `\E`))
		}
		return escape
	})
}

// Check refuses a regex that does not compile, or that is longer than limit.
func (m Match) Check(limit int) error {
	if m.Type != Regex {
		return nil
	}
	if len(m.Value) > limit {
		return fmt.Errorf("a regex is longer than %d bytes", limit)
	}
	_, err := regexp.Compile(m.Value)
	return err
}

// Within reports whether it is certain that m matches only what outer does.
func (m Match) Within(outer Match) bool {
	outerTakesAll := outer.Type == "" || outer == Regex.Is(".*") && m.Type != ""
	switch {
	case outerTakesAll || m == outer:
		return true
	case outer.Type == Prefix:
		return (m.Type == Exact || m.Type == Prefix) && strings.HasPrefix(m.Value, outer.Value)
	case outer.Type == Regex && m.Type == Exact:
		whole, err := regexp.Compile("^(?:" + Embeddable(outer.Value) + ")$")
		return err == nil && whole.MatchString(m.Value)
	}
	return false
}

// And returns the one condition that means both. Any error but ErrDisjoint says that there is no such condition.
func (m Match) And(other Match) (Match, error) {
	bothArePrefixes := m.Type == Prefix && other.Type == Prefix
	switch {
	case m.Within(other):
		return m, nil
	case other.Within(m):
		return other, nil
	case m.Type == Exact || other.Type == Exact || bothArePrefixes:
		return Match{}, ErrDisjoint
	}
	return Match{}, fmt.Errorf("one match cannot hold both %s %q and %s %q", m.Type, m.Value, other.Type, other.Value)
}
