package istio

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/service"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/weighted"
)

var sections = []string{"http", "tls", "tcp"}

var format = &weighted.Format{
	RuleWord: "route", BackendWord: "destination", LoneWeight: 100, OmitsZero: true, MaxWeight: math.MaxInt32,
	AddHint: "add both destinations to the route, the canary's with no weight; " +
		"if this VirtualService delegates, name the delegate in the Rollout",
}

func (r *router) Weights(
	ctx context.Context, in *traffic.Intent, obj traffic.Object, read traffic.Reader,
) (traffic.Desired, error) {
	if obj.Kind == destinationRuleKind {
		return r.labelSubsets(in, obj)
	}
	return r.read(ctx, in, obj, read).Weights(ctx, read)
}

func (r *router) Drain(
	ctx context.Context, in *traffic.Intent, obj traffic.Object, read traffic.Reader,
) (traffic.Desired, error) {
	t := r.read(ctx, in, obj, read)
	t.everyRoute = true
	t.readRoutes()
	return t.Drain(ctx, read)
}

// table is a VirtualService, with what is needed to distinguish the Rollout's destinations from others.
type table struct {
	*weighted.Table
	router *router
	rules  []hostRule
	// holder is the namespace in which bare host names are read.
	holder string
	// byFirstLabel reads a host outside the cluster's domain, such as web.mesh.internal, as the Service web.
	byFirstLabel bool
	// names are the Rollout's hosts. Unless everyRoute is set, routes without one are skipped, which saves time on a large
	// shared object.
	names      []string
	everyRoute bool
}

// hostRule is a DestinationRule of the config. doc is nil if it could not be read.
type hostRule struct {
	destinationRule
	host host
	doc  resource.Object
}

// read returns the table of a VirtualService. If it finds no stable destination, it tries looser readings of the hosts.
// An unreadable DestinationRule sets Invalid, and the table is still filled in for an abort.
func (r *router) read(ctx context.Context, in *traffic.Intent, obj traffic.Object, read traffic.Reader) *table {
	t := &table{router: r, holder: obj.Namespace}
	t.Table = &weighted.Table{Object: obj, Format: format, Intent: in, Services: cmp.Or(in.Services, in.PingPong)}
	t.Describe, t.NewBackend = t.describe, t.newBackend
	if len(r.rules) == 0 && !t.Services.Complete() {
		t.Invalid = in.Rollout().Errorf("istio has nothing to split by").
			WithHint("set stableService and canaryService, pingPong, or istio.destinationRule")
	}
	t.names = []string{t.Services.Stable, t.Services.Canary}
	var unread []destinationRule
	for _, rule := range r.rules {
		live, err := read.Get(ctx, in.Ref(destinationRuleKind, rule.Name))
		at := parseHost(resource.String(live, "spec", "host"), in.Namespace)
		t.everyRoute = t.everyRoute || err != nil || strings.HasPrefix(at.name, "*")
		if err != nil {
			t.Invalid, unread = cmp.Or(t.Invalid, err), append(unread, rule)
			continue
		}
		t.rules, t.names = append(t.rules, hostRule{rule, at, live}), append(t.names, at.name)
	}
	t.readRoutes()
	// A VirtualService in another namespace may reach the Rollout through Services of the same names.
	if !t.findsStable() && t.holder != in.Namespace {
		t.holder = in.Namespace
		t.readRoutes()
	}
	// A mesh may have its own names for Services. In an abort, the record says whether these are the Rollout's.
	isService := func(claim string) bool { return parseHost(claim, t.holder).namespace != "" }
	if !t.findsStable() && (!in.Aborting || !slices.ContainsFunc(obj.Entry.Claims, isService)) {
		t.byFirstLabel = true
		t.readRoutes()
	}
	for _, rule := range unread {
		t.inferHosts(rule)
		t.readRoutes()
	}
	return t
}

func (t *table) findsStable() bool {
	return slices.ContainsFunc(t.Rules, func(route weighted.Rule) bool { return route.Has(traffic.Stable) })
}

// readRoutes replaces the table's rules with a fresh reading of the object.
func (t *table) readRoutes() {
	t.Rules, t.Missing = nil, nil
	isForeign := managedRoutes.Foreign(t.Object)
	for _, section := range sections {
		items := resource.List(t.Doc, "spec", section)
		named, open := t.namedRoutes(section, items)
		hosts, afterCopy := routeHosts.Map(items, hostsIn), false
		for i, key := range routeList.Identities(items) {
			isInHosts := func(name string) bool { return name != "" && strings.Contains(hosts[i], name) }
			// A copy is recognised by the route that follows it, so that one is read too.
			if !t.everyRoute && !named[i] && !afterCopy && !slices.ContainsFunc(t.names, isInHosts) {
				continue
			}
			doc := resource.Map(items[i])
			route := weighted.Rule{
				Path: []string{"spec", section, key, "route"}, Name: section + " route " + key, Index: i, Doc: doc,
				Named: named[i], Open: open && !slices.Contains(t.Intent.ManagedRoutes, resource.String(doc, "name")),
				Foreign: section == "http" && isForeign(i),
			}
			mirrors := doc["mirror"] != nil || doc["mirrors"] != nil
			route.MayBeCopy = mirrors && i+1 < len(items) && resource.Equal(doc["route"], resource.Get(items[i+1], "route"))
			route.SumKey = route.Name // Stored records use this text as a key.
			destinations := resource.List(doc, "route")
			for j, key := range destinationList.Identities(destinations) {
				route.Backends = append(route.Backends, t.backend(key, resource.Map(destinations[j])))
			}
			t.Add(route)
			afterCopy = route.Foreign || route.MayBeCopy
		}
	}
}

var routeHosts resource.Memo[string]

// hostsIn joins the hosts of a route's destinations and mirrors, in lower case.
func hostsIn(route any) string {
	hosts := []string{resource.String(route, "mirror", "host")}
	for _, item := range slices.Concat(resource.List(route, "route"), resource.List(route, "mirrors")) {
		hosts = append(hosts, resource.String(item, "destination", "host"))
	}
	return strings.ToLower(strings.Join(hosts, " "))
}

func sectionOf(route weighted.Rule) string { return route.Path[1] }

// backend reads an item of a route: {destination: {host, subset, port}, weight, headers}.
func (t *table) backend(key string, item resource.Object) weighted.Backend {
	written, subset := resource.String(item, "destination", "host"), resource.String(item, "destination", "subset")
	b := weighted.Backend{Claim: destinationList.Claim(nil, key), Weight: item["weight"], Doc: item}
	label, _, _ := strings.Cut(written, ".")
	b.Key, b.Label = key, cmp.Or(subset, label)
	if number := resource.Get(item, "destination", "port", "number"); number != nil {
		b.Port = fmt.Sprint(number)
	}
	at := parseHost(written, t.holder)
	for _, rule := range t.rules {
		if subset != "" && b.Role == traffic.Unmanaged && rule.host.covers(at) {
			b.IsSubset, b.Role, b.Labels = true, rule.roleOf(subset), rule.labelsOf(subset)
		}
	}
	if t.byFirstLabel && at.namespace == "" {
		at = host{name: strings.ToLower(label), namespace: t.Intent.Namespace}
	}
	b.Service = types.NamespacedName{Namespace: at.namespace, Name: at.name}
	return b
}

func (r hostRule) roleOf(subset string) traffic.Role {
	switch {
	case subset == r.CanarySubsetName:
		return traffic.Canary
	case subset == r.StableSubsetName:
		return traffic.Stable
	case slices.Contains(r.AdditionalSubsetNames, subset):
		return traffic.Reserved
	}
	return traffic.Unmanaged
}

func (r hostRule) labelsOf(name string) resource.Object {
	for _, subset := range resource.List(r.doc, "spec", "subsets") {
		if resource.String(subset, "name") == name {
			labels := resource.Object{} // A subset with none selects every pod.
			maps.Copy(labels, resource.Map(subset, "labels"))
			return labels
		}
	}
	return nil
}

func (t *table) describe(role traffic.Role) string {
	names, place := t.Services, "host %s in namespace "+t.Intent.Namespace
	if len(t.rules) > 0 {
		names = traffic.Pair{Stable: t.rules[0].StableSubsetName, Canary: t.rules[0].CanarySubsetName}
		place = "subset %s of host " + t.rules[0].host.name
	}
	return strings.Replace(place, "%s", names.Of(role), 1)
}

// newBackend returns an experiment's destination, with the host written like that of the route's stable one.
func (t *table) newBackend(
	route weighted.Rule, name string, ports service.Ports, like service.Port,
) (weighted.Backend, error) {
	stable := route.Find(traffic.Stable)
	spelled := spellHost(name, t.Intent.Namespace, resource.String(stable.Doc, "destination", "host"), t.Namespace)
	destination := resource.Object{"host": spelled}
	// With no counterpart, Istio takes the port that the request came to.
	if port, ok := ports.Counterpart(like); ok && (len(ports) > 1 || stable.Port != "") {
		destination["port"] = resource.Object{"number": port.Number}
	}
	return t.backend(spelled, resource.Object{"destination": destination}), nil
}
