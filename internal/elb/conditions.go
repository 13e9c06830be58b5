package elb

import (
	"encoding/json"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

// Conditions is what a rule matches, in a form that compares. A listener's
// default rule has none.
type Conditions string

// Distance returns how far conditions are from the nearest of some others. It is 0 for equal ones, and 1 for ones that
// differ only in punctuation, as /a/* and ^/a(/.*)?$ do. Each value that only one of the two has adds 1.
func (c Conditions) Distance(others []Conditions) int {
	nearest := math.MaxInt
	for _, other := range others {
		if c == other {
			return 0
		}
		nearest = min(nearest, 1+len(c.words().SymmetricDifference(other.words())))
	}
	return nearest
}

// words gives each value without its punctuation. One that has nothing else, such as /*, is left out.
func (c Conditions) words() sets.Set[string] {
	words := sets.New[string]()
	for term := range strings.SplitSeq(string(c), "\n") {
		field, value, _ := strings.Cut(term, " ")
		parts := strings.FieldsFunc(value, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
		if len(parts) > 0 {
			words.Insert(field + " " + strings.Join(parts, " "))
		}
	}
	return words
}

// Condition is one condition of a rule, in the JSON of the load balancer
// controller's annotation.
type Condition struct {
	Field  string       `json:"field"`
	Header *Values      `json:"httpHeaderConfig,omitempty"`
	Host   *Values      `json:"hostHeaderConfig,omitempty"`
	Path   *Values      `json:"pathPatternConfig,omitempty"`
	Method *Values      `json:"httpRequestMethodConfig,omitempty"`
	Source *Values      `json:"sourceIPConfig,omitempty"`
	Query  *QueryValues `json:"queryStringConfig,omitempty"`
}

// Values are the alternatives of a condition.
type Values struct {
	Name    string   `json:"httpHeaderName,omitempty"`
	Globs   []string `json:"values,omitempty"`
	Regexes []string `json:"regexValues,omitempty"`
}

// QueryValues are the alternatives of a query-string condition.
type QueryValues struct {
	Pairs []struct {
		Key   string `json:"key"`
		Value string `json:"value"`
	} `json:"values"`
}

// The fields of conditions that Lanekeeper builds.
const (
	HeaderField = "http-header"
	HostField   = "host-header"
	PathField   = "path-pattern"
)

// Values returns the condition's alternatives, whatever its field. A field that
// the load balancer controller would drop has none.
func (c Condition) Values() Values {
	values := map[string]*Values{
		HeaderField: c.Header, HostField: c.Host, PathField: c.Path, "http-request-method": c.Method, "source-ip": c.Source,
	}[c.Field]
	if c.Field == "query-string" && c.Query != nil {
		values = &Values{}
		for _, pair := range c.Query.Pairs {
			values.Globs = append(values.Globs, pair.Key+"="+pair.Value)
		}
	}
	if values == nil {
		return Values{}
	}
	return *values
}

// Summarise makes conditions comparable, whatever their order.
func Summarise(conditions []Condition) Conditions {
	var terms []string
	for _, condition := range conditions {
		terms = appendTerms(terms, condition.Field, condition.Values())
	}
	return summary(terms)
}

// conditionsOf reads AWS's conditions as the annotation's, which have the same keys but for their case.
func conditionsOf(rule types.Rule) Conditions {
	var conditions []struct {
		Condition
		// AWS may also give the values beside the config of their field.
		Values, RegexValues []string
	}
	_ = json.Unmarshal([]byte(resource.Text(rule.Conditions)), &conditions) // Each key has the same type in both.
	var terms []string
	for _, c := range conditions {
		values := c.Condition.Values()
		values.Globs, values.Regexes = append(values.Globs, c.Values...), append(values.Regexes, c.RegexValues...)
		terms = appendTerms(terms, c.Field, values)
	}
	return summary(terms)
}

func appendTerms(terms []string, field string, values Values) []string {
	for _, value := range slices.Concat(values.Globs, values.Regexes) {
		if field != PathField { // Only paths are compared with their case.
			value = strings.ToLower(value)
		}
		terms = append(terms, field+" "+strings.ToLower(values.Name)+" "+value)
	}
	return terms
}

func summary(terms []string) Conditions {
	slices.Sort(terms)
	return Conditions(strings.Join(slices.Compact(terms), "\n"))
}
