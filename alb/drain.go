package alb

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/ingress"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/lists"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/merge"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/weighted"
)

// Drain lowers the canary's weight in the actions that the record or the config names. If one of them is missing, it
// may have been renamed, so every action of the Ingress is considered.
func (r *router) Drain(
	ctx context.Context, in *traffic.Intent, obj traffic.Object, read traffic.Reader,
) (traffic.Desired, error) {
	t := &weighted.Table{Object: obj, Format: format, Intent: in, Services: services(in)}
	recorded := obj.Entry.Fields.In(annotationsPath...)
	keys := slices.DeleteFunc(slices.Sorted(maps.Keys(recorded)), func(key string) bool {
		return recorded.In(key, "forwardConfig", "targetGroups") == nil
	})
	for _, name := range r.actionNames(in) {
		keys = lists.AppendNew(keys, r.key("actions", name))
	}
	named := len(keys)
	if r.lacksAnAction(ctx, in, obj, read) { // Only then are other actions worth parsing.
		t.Missing = errors.New("an action is missing")
		for _, backend := range backends(obj.Doc) {
			if backend.Port == ingress.UseAnnotation {
				keys = lists.AppendNew(keys, r.key("actions", backend.Service))
			}
		}
	}
	roles := traffic.RecordedRoles(recorded)
	for _, name := range append([]string{t.Services.Canary}, in.FormerExperiments...) {
		roles[name] = traffic.Canary
	}
	for i, key := range keys {
		t.Add(readAnyAction(t, key, i < named, roles))
	}
	desired, err := t.Drain(ctx, read)
	for _, rule := range t.Rules {
		split := slices.IndexFunc(desired.Splits, func(split traffic.Split) bool { return split.Route == rule.Name })
		if split < 0 || desired.Borrowed.Has(annotationsPath, rule.SumKey) {
			continue
		}
		// An action that does not parse gets weight 0 for the canary, but keeps its entries.
		a, _ := parseAction(strings.TrimPrefix(rule.Name, "action "), rule.SumKey, obj.Doc)
		for i, g := range a.groups {
			if a.isSticky() && rule.Backends[i].Role == traffic.Canary && !obj.IsClaimed(rule.Backends[i].Claim) {
				r.removeCanaryGroup(ctx, &desired, desired.Splits[split], in, obj, a, g, read)
			}
		}
	}
	return desired, err
}

// lacksAnAction reports whether a configured action may have been renamed. One
// that only another Ingress has ever used is not missing from this one.
func (r *router) lacksAnAction(ctx context.Context, in *traffic.Intent, obj traffic.Object, read traffic.Reader) bool {
	found := false
	for _, name := range r.actionNames(in) {
		key := r.key("actions", name)
		recorded := obj.Entry.Fields.In(annotationsPath...).Has(key)
		present := slices.ContainsFunc(backends(obj.Doc), func(b ingress.Backend) bool { return b.Service == name })
		if recorded && (!present || resource.Annotation(obj.Doc, key) == "") {
			return true
		}
		if !present && !r.usedAnywhere(ctx, in, name, read) {
			return true
		}
		found = found || present
	}
	return !found
}

// readAnyAction reads an action of any size and form, as an abort must. roles gives the roles of known target groups.
func readAnyAction(t *weighted.Table, key string, named bool, roles map[string]traffic.Role) weighted.Rule {
	_, name, _ := strings.Cut(key, "/actions.")
	rule := weighted.Rule{Path: forwardPath(key, "targetGroups"), SumKey: key, Name: "action " + name, Named: named}
	text := resource.Annotation(t.Doc, key)
	value, err := merge.ParseAnySize(text)
	if err != nil && traffic.MentionsCanary(text, roles) {
		rule.Unreadable = t.Errorf("annotation %s names the canary and %w", key, err).WithHint("correct it")
	}
	if kind := resource.Folded(value, "type"); kind != nil && !strings.EqualFold(resource.String(kind), "forward") {
		return rule
	}
	items, in := resource.List(resource.Folded(value, "forwardConfig", "targetGroups")), t.Intent
	for i, identity := range ingress.TargetGroups.Identities(items) {
		service := resource.String(resource.Folded(items[i], "serviceName"))
		b := targetGroup{key: identity, service: service, fields: resource.Map(items[i])}.backend(in, name)
		b.Weight = resource.Folded(items[i], "weight")
		// With ping-pong, the action may still have stableService and canaryService. The canary may also be renamed.
		renamed := slices.Contains(t.Entry.Services, service) && roles[identity] == traffic.Retired
		switch {
		case service == "" || service == t.Services.Stable || service == t.Services.Canary:
		case service == in.Services.Stable:
			b.Role = traffic.Stable
		case service == in.Services.Canary || renamed:
			b.Role = traffic.Canary
		}
		rule.Backends = append(rule.Backends, b)
	}
	return rule
}
