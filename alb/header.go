package alb

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"k8s.io/utils/ptr"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/elb"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/lists"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/stringmatch"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

var (
	headerName = regexp.MustCompile("^[-!#$%&'+.^_`|~0-9A-Za-z]{1,40}$")
	visible    = regexp.MustCompile(`^[ -~]+$`)
)

// headerConditions makes one condition of each header. AWS wants all
// conditions met, and any one value of each.
func headerConditions(matches []v1alpha1.HeaderRoutingMatch) ([]elb.Condition, error) {
	var names []string
	values := map[string][]v1alpha1.StringMatch{}
	for _, match := range matches {
		name := strings.TrimSpace(match.HeaderName)
		if !headerName.MatchString(name) || strings.EqualFold(name, "host") {
			return nil, fmt.Errorf("%q is no header that it can match: "+
				"the name must be a token of at most 40 characters, and not Host", name)
		}
		key, value := strings.ToLower(name), ptr.Deref(match.HeaderValue, v1alpha1.StringMatch{})
		if values[key] == nil {
			names = append(names, name)
		}
		values[key] = lists.AppendNew(values[key], value)
	}
	conditions := make([]elb.Condition, len(names))
	for i, name := range names {
		header, err := headerValues(values[strings.ToLower(name)])
		if err != nil {
			return nil, fmt.Errorf("header %s: %w", name, err)
		}
		header.Name, conditions[i] = name, elb.Condition{Field: elb.HeaderField, Header: &header}
	}
	return conditions, nil
}

// headerValues spells one header's values as globs, which AWS compares without case. If one value needs a regex, all
// become regexes, which LBC knows from 2.14.1. That includes a value with * or ?, as a glob has no escape.
func headerValues(matches []v1alpha1.StringMatch) (elb.Values, error) {
	var values elb.Values
	needsRegex := false
	for _, m := range matches {
		switch {
		case m.Exact != "":
			values.Globs = append(values.Globs, m.Exact)
			values.Regexes = append(values.Regexes, "^"+regexp.QuoteMeta(m.Exact)+"$")
		case m.Prefix != "":
			values.Globs = append(values.Globs, m.Prefix+"*")
			values.Regexes = append(values.Regexes, "^"+regexp.QuoteMeta(m.Prefix)+".*$")
		case m.Regex == "":
			return values, errors.New("a value is empty")
		default:
			if _, err := regexp.Compile(m.Regex); err != nil {
				return values, err
			}
			if plain := strings.ReplaceAll(m.Regex, `\\`, ""); strings.Contains(plain, `\p`) || strings.Contains(plain, `\P`) {
				return values, errors.New("a regex may use no Unicode class")
			}
			values.Regexes, needsRegex = append(values.Regexes, "^("+stringmatch.Embeddable(m.Regex)+")$"), true
		}
		needsRegex = needsRegex || strings.ContainsAny(m.Exact+m.Prefix, "*?")
	}
	if needsRegex {
		values.Globs = nil
	} else {
		values.Regexes = nil
	}
	for _, value := range slices.Concat(values.Globs, values.Regexes) {
		if len(value) > ruleQuota.LongestValue || !visible.MatchString(value) {
			return values, fmt.Errorf("%.40q is not visible ASCII of at most %d characters", value, ruleQuota.LongestValue)
		}
	}
	return values, nil
}

func (*router) SeveralHeaders() traffic.HeaderMeaning { return traffic.AllHeaders }
