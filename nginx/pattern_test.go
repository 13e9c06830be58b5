package nginx

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
)

// allowed is what ingress-nginx lets through in canary-by-header-pattern.
var allowed = regexp.MustCompile(`^[A-Za-z0-9._~/:^$\[\](){}*+?|&=\\-]+$`)

func TestAPatternGetsThroughAndMeansWhatTheStepSaid(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 5))
	some := func(parts []string, most int) string {
		var text strings.Builder
		for range 1 + random.IntN(most) {
			text.WriteString(parts[random.IntN(len(parts))])
		}
		return text.String()
	}
	letters := strings.Split(`a A k 1 @ , . * " ] \ -`, " ")
	atoms := []string{"a", "k", "1", "@", ",", ".", " ", `\.`, `\d`, `\W`, `[^a,]`, `[a-k\]]`, "(a|1@)", "(?i:k[a-k])", "*", "+", "?",
		"{1,3}", "|", "^", "$", `\b`}
	matched := 0
	for range 3000 {
		text := some(letters, 3)
		match, meaning := v1alpha1.StringMatch{Exact: text}, regexp.QuoteMeta(text)
		switch random.IntN(4) {
		case 0:
			match, meaning = v1alpha1.StringMatch{Prefix: text}, meaning+".*"
		case 1, 2:
			meaning = some(atoms, 4)
			match = v1alpha1.StringMatch{Regex: meaning}
		}
		want, invalid := regexp.Compile("^(?:" + meaning + ")$")
		pattern, err := patternOf(&match)
		if (err != nil) != (invalid != nil) || err == nil && !allowed.MatchString(pattern) {
			t.Fatalf("%+v gave %q and %v", match, pattern, err)
		} else if err != nil {
			continue
		}
		got, onHigress := regexp.MustCompile(pattern), regexp.MustCompile("^(?:"+pattern+")$")
		for _, value := range []string{text, text + "a", "a" + text, some(letters, 1), some(letters, 1), some(letters, 2), some(letters, 3)} {
			if meant := want.MatchString(value); got.MatchString(value) != meant || onHigress.MatchString(value) != meant {
				t.Fatalf("%+v became %s, which disagrees on %q", match, pattern, value)
			} else if got.MatchString(value) {
				matched++
			}
		}
	}
	if matched < 1000 {
		t.Errorf("only %d values matched, so little was compared", matched)
	}
}

func TestAValueThatCannotBeSpeltIsRefused(t *testing.T) {
	for _, match := range []v1alpha1.StringMatch{{}, {Exact: "é"}, {Regex: "[aé]"}, {Regex: "[^é]"}, {Regex: `\pL`}, {Regex: "(?!a)"},
		{Regex: "(@{50}){20}@{99}"}} {
		if pattern, err := patternOf(&match); err == nil {
			t.Errorf("%+v became %.40s", match, pattern)
		}
	}
}
