package gateway

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/service"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/weighted"
)

func (r *router) Weights(
	ctx context.Context, in *traffic.Intent, obj traffic.Object, read traffic.Reader,
) (traffic.Desired, error) {
	desired, err := r.read(in, obj).Weights(ctx, read)
	r.label.followWeights(&desired, obj)
	return desired, err
}

func (r *router) Drain(
	ctx context.Context, in *traffic.Intent, obj traffic.Object, read traffic.Reader,
) (traffic.Desired, error) {
	desired, err := r.read(in, obj).Drain(ctx, read)
	if err == nil && in.AtRest() {
		r.label.dropUnrecorded(&desired, obj)
	}
	return desired, err
}

// table is a route, with all that the config says of it.
type table struct {
	*weighted.Table
	config routeConfigs
}

// read returns the table of a route. It splits by the ping and pong Services, unless the Rollout also has stable and
// canary Services and no rule holds ping and pong.
func (r *router) read(in *traffic.Intent, obj traffic.Object) table {
	if in.PingPong.Complete() {
		t := r.readFor(in, obj, in.PingPong)
		if !in.Services.Complete() || slices.ContainsFunc(t.Rules, weighted.Rule.HoldsBoth) {
			return t
		}
	}
	return r.readFor(in, obj, in.Services)
}

func (r *router) readFor(in *traffic.Intent, obj traffic.Object, services traffic.Pair) table {
	t := table{&weighted.Table{Object: obj, Intent: in, Services: services}, r.configOf(obj.Ref)}
	t.NewBackend, t.Format = t.newBackend, &weighted.Format{
		RuleWord: "rule", BackendWord: "backendRef", AddHint: "list both in the rule's backendRefs, the canary with weight 0",
		DefaultWeight: 1, MaxWeight: weightLimit(obj.Doc), MaxBackends: maxBackends,
	}
	if obj.Namespace != in.Namespace {
		t.AddHint += ", each with namespace: " + in.Namespace
	}
	if !services.Complete() {
		t.Invalid = in.Rollout().Errorf("%s has nothing to split by", routerName).
			WithHint("set stableService and canaryService, or pingPong")
	}
	for _, rule := range rulesOf(obj) {
		rule.Named = nameOf(rule) != "" && t.config.hasRuleName(nameOf(rule))
		// An abort also lowers cookie rules: another Rollout may have copied our weights into one before our claim.
		rule.Open = t.config.hasRuleName("") || in.Aborting && isCookieRule(rule.Doc)
		rule.MayBeCopy = len(mirrorsOf(rule.Doc)) > 0
		items := resource.List(rule.Doc, "backendRefs")
		for i, key := range identities(items) {
			rule.Backends = append(rule.Backends, backend(key, resource.Map(items[i]), obj.Namespace))
		}
		t.Add(rule)
	}
	for _, route := range t.config {
		named := func(rule weighted.Rule) bool { return nameOf(rule) == route.RuleName }
		if route.RuleName != "" && !slices.ContainsFunc(t.Rules, named) {
			t.Missing = obj.Errorf("it has no rule named %q", route.RuleName).
				WithHint("name the rule, or correct the Rollout's config; standard CRDs before v1.4 drop the names of rules")
		}
	}
	return t
}

// rulesOf reads a route's rules without their backends.
func rulesOf(obj traffic.Object) []weighted.Rule {
	items, isForeign := resource.List(obj.Doc, rulesPath...), managedRules.Foreign(obj)
	rules := make([]weighted.Rule, len(items))
	for i, key := range ruleList.Identities(items) {
		rules[i] = weighted.Rule{
			Path: []string{"spec", "rules", key, "backendRefs"}, SumKey: key, Name: fmt.Sprintf("rule %d", i+1),
			Index: i, Foreign: isForeign(i), Doc: resource.Map(items[i]),
		}
		if name := nameOf(rules[i]); name != "" {
			rules[i].Name = fmt.Sprintf("rule %q", name)
		}
	}
	return rules
}

func nameOf(rule weighted.Rule) string { return resource.String(rule.Doc, "name") }

// backend reads a backendRef. namespace is the default for one that names none.
func backend(key string, item resource.Object, namespace string) weighted.Backend {
	b := weighted.Backend{Claim: backendList.Claim(nil, key), Weight: item["weight"], Doc: item}
	b.Key, b.Label, b.Port = key, resource.String(item, "name"), fmt.Sprint(item["port"])
	if isService(item) {
		b.Service = types.NamespacedName{Namespace: cmp.Or(resource.String(item, "namespace"), namespace), Name: b.Label}
	}
	return b
}

// newBackend returns an experiment's backendRef: a copy of the stable one, filters included, with another name and
// port.
func (t table) newBackend(
	rule weighted.Rule, name string, ports service.Ports, like service.Port,
) (weighted.Backend, error) {
	port, err := t.ExperimentPort(name, ports, like)
	item := resource.With(resource.With(rule.Find(traffic.Stable).Doc, name, "name"), port.Number, "port")
	return backend(backendIdentity(item), item, t.Namespace), err
}
