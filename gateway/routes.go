package gateway

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/affinity"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/lists"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/proxy"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/weighted"
)

var managedRules = &weighted.RouteList{
	Path: rulesPath, Shape: managedList, BackendsKey: "backendRefs", MatchesCookie: isCookieRule, Cookies: cookieHeaders,
	IsNamedAfter: func(name, step string) bool { return name == "" || isNamedAfter(name, step) },
}

// Routes copies each weighted rule for each step, and narrows the copy's matches.
func (r *router) Routes(
	ctx context.Context, in *traffic.Intent, steps []traffic.ManagedRoute, obj traffic.Object, read traffic.Reader,
) (traffic.Desired, error) {
	if !hasMatches(obj.Kind) || len(steps)+len(in.ManagedRoutes) == 0 && !managedRules.HasCookies(obj) {
		return traffic.Desired{}, nil
	}
	t := r.read(in, obj)
	if len(steps) == 0 {
		return managedRules.DropUnrecorded(t.Table, t.leftoverOf), nil
	}
	proxies, _ := proxiesOf(ctx, read, obj.Doc) // The checks report a failed read.
	copies, err := t.copyRules(steps)
	if err == nil {
		err = cmp.Or(checkRoom(obj, copies), checkRegexes(obj, copies, proxies))
	}
	live, readErr := read.Get(ctx, obj.Ref)
	if err != nil || readErr != nil {
		return traffic.Desired{}, cmp.Or(err, readErr)
	}
	desired, err := t.addCopies(live, copies, traffic.AffinityOf(steps), spellingOf(proxies))
	desired.Warnings = r.unusedSteps(obj, steps, copies)
	if len(desired.Routes) > 0 {
		r.label.set(&desired, obj)
	}
	return desired, err
}

// unusedSteps returns a warning for each step that applies to the route and adds no rule to it.
func (r *router) unusedSteps(obj traffic.Object, steps []traffic.ManagedRoute, copies []managedRule) []error {
	var warnings []error
	for _, step := range steps {
		isCopied := slices.ContainsFunc(copies, func(c managedRule) bool { return c.step.Name == step.Name })
		if !isCopied && len(r.configOf(obj.Ref).forStep(step)) > 0 {
			warnings = append(warnings, obj.Errorf("%s adds no rule, as it matches no request of a weighted rule", step.Step()).
				WithHint("compare the step with those rules' matches"))
		}
	}
	return warnings
}

// addCopies returns the change that adds the copies. live is the stored route, with the copies of the last write.
func (t table) addCopies(
	live resource.Object, copies []managedRule, split *affinity.Split, spelling proxy.Spelling,
) (traffic.Desired, error) {
	wanted, names := managedRules.NewCopies(t.Object), sets.New(ruleList.Identities(resource.List(t.Doc, rulesPath...))...)
	percents := map[string]traffic.ManagedRoute{}
	for _, c := range copies {
		doc := c.doc(t.Kind, spelling)
		if split != nil && !c.isHeaderRule() {
			items, err := t.setCookies(wanted.In(c.base), c.base, split)
			if err != nil {
				return traffic.Desired{}, err
			}
			if c.cookie != nil && items != nil {
				items = traffic.CookieDestinations(items, c.base.Destinations(), *c.cookie, t.MaxWeight)
			}
			doc["backendRefs"] = items
		}
		if !wanted.Add(c.step, c.base, doc, !c.tiesWithBase(t.Kind)) {
			continue
		}
		key := managedIdentity(doc)
		stored := findManaged(live, key)
		if stored == nil || stored["name"] != nil { // Otherwise the CRD drops names, and each plan would write again.
			doc["name"] = freeName(c.name(), names)
		}
		if len(c.step.Mirror) > 0 && c.step.Percentage != 100 && !hasPercent(stored) {
			percents[key] = c.step
		}
	}
	if len(percents) > 0 {
		wanted.Confirm = func(stored resource.Object) error { return checkPercents(t.Ref, stored, percents) }
	}
	return wanted.Desired, nil
}

func (c managedRule) name() string {
	if c.cookie != nil {
		return c.cookie.Name
	}
	return c.step.Name
}

func findManaged(route resource.Object, key string) resource.Object {
	rule, _ := lists.Find(resource.List(route, rulesPath...), func(rule any) bool { return managedIdentity(rule) == key })
	return resource.Map(rule)
}

// hasPercent reports whether a rule's last filter, which is the step's mirror, has a percent.
func hasPercent(rule resource.Object) bool {
	filters := resource.List(rule, "filters")
	return len(filters) > 0 && resource.Get(filters[len(filters)-1], "requestMirror", "percent") != nil
}

// checkPercents fails if the API server would drop percent from one of these rules.
func checkPercents(ref traffic.Ref, stored resource.Object, steps map[string]traffic.ManagedRoute) error {
	for _, key := range slices.Sorted(maps.Keys(steps)) {
		if rule := findManaged(stored, key); rule != nil && !hasPercent(rule) {
			return ref.Errorf("its CRD drops percent, so %s would mirror every request and not %d percent",
				steps[key].Step(), steps[key].Percentage).
				WithHint("install Gateway API v1.3 or later, or set the step's percentage to 100")
		}
	}
	return nil
}

var notInName = regexp.MustCompile("[^a-z0-9]+")

// ruleName returns a step's name in a form that the CRD accepts, with room for a number.
func ruleName(step string) string {
	const longest = 240
	if len(step) <= longest && len(validation.IsDNS1123Subdomain(step)) == 0 {
		return step
	}
	name := notInName.ReplaceAllString(strings.ToLower(step), "-")
	return cmp.Or(strings.Trim(name[:min(len(name), longest)], "-"), "managed")
}

// freeName takes the first of NAME, NAME-1, NAME-2 and so on that no rule has.
func freeName(step string, taken sets.Set[string]) string {
	name := ruleName(step)
	for i := 1; taken.Has(name); i++ {
		name = ruleName(step) + "-" + strconv.Itoa(i)
	}
	taken.Insert(name)
	return name
}

// isNamedAfter reports whether freeName can give a step this name.
func isNamedAfter(name, step string) bool {
	number, numbered := strings.CutPrefix(name, ruleName(step)+"-")
	_, err := strconv.ParseUint(number, 10, 8)
	return name == ruleName(step) || numbered && err == nil
}
