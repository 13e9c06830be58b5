package istio

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/lists"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/weighted"
)

const meshGateway = "mesh"

// sibling is another VirtualService for a host of ours.
type sibling struct {
	traffic.Ref
	// blocks are those of its routes, and of its delegates'.
	blocks []any
	// older and newer compare it with ours. Both are false where the order is unknown, as between manifests.
	older, newer bool
	// wins is true if every proxy that has our routes is sure to put the sibling's first.
	wins bool
	// commonHost is set if the two overlap only through a wildcard. A Gateway joins their routes only if it names this
	// host.
	commonHost string
}

func hostsOf(object resource.Object) []string {
	hosts := resource.List(object, "spec", "hosts")
	return lists.Map(hosts, func(host any) string { return strings.ToLower(resource.String(host)) })
}

// gatewaysOf returns each gateway of a VirtualService as namespace/name, and the sidecars as mesh.
func gatewaysOf(virtualService resource.Object) sets.Set[string] {
	return gatewayNames(resource.List(virtualService, "spec", "gateways"),
		resource.String(virtualService, "metadata", "namespace"))
}

func gatewayNames(items []any, namespace string) sets.Set[string] {
	gateways := sets.New[string]()
	for _, item := range items {
		name := resource.String(item)
		if local, ok := strings.CutPrefix(name, "./"); ok {
			name = namespace + "/" + local
		} else if name != meshGateway && !strings.Contains(name, "/") {
			labels := append(strings.Split(name, "."), namespace) // Istio reads name.namespace and ignores the rest.
			name = labels[1] + "/" + labels[0]
		}
		gateways.Insert(name)
	}
	if len(gateways) == 0 {
		gateways.Insert(meshGateway)
	}
	return gateways
}

// narrowerHost returns a host of one set that a wildcard of the other matches, or "".
func narrowerHost(a, b sets.Set[string]) string {
	for _, ours := range sets.List(a) {
		for _, theirs := range sets.List(b) {
			if domain, ok := strings.CutPrefix(ours, "*"); ok && strings.HasSuffix(theirs, domain) {
				return theirs
			}
			if domain, ok := strings.CutPrefix(theirs, "*"); ok && strings.HasSuffix(ours, domain) {
				return ours
			}
		}
	}
	return ""
}

// siblingsAmong returns the VirtualServices that share one of these gateways with a root, and whose hosts overlap its
// own. Istio's Gateways are not read, so two that select the same pods count as separate.
func (r root) siblingsAmong(all []resource.Object, gateways sets.Set[string]) []sibling {
	var siblings []sibling
	hosts := qualifiedHosts(r.doc)
	for _, other := range all {
		s := sibling{Ref: traffic.RefOf(virtualServiceKind, other)}
		if s.Ref == r.Ref || len(gateways.Intersection(gatewaysOf(other))) == 0 {
			continue
		}
		if len(hosts.Intersection(qualifiedHosts(other))) == 0 {
			if s.commonHost = narrowerHost(hosts, qualifiedHosts(other)); s.commonHost == "" {
				continue
			}
		}
		// exportTo changes the order in ways that depend on the proxy.
		ours, theirs := resource.String(r.doc, "metadata", "creationTimestamp"), resource.String(other, "metadata",
			"creationTimestamp")
		if ours != "" && theirs != "" && resource.Equal(exportTo(r.doc), exportTo(other)) {
			order := cmp.Or(cmp.Compare(theirs, ours), cmp.Compare(s.Name, r.Name), cmp.Compare(s.Namespace, r.Namespace))
			s.older, s.newer = order < 0, order > 0
		}
		// A Gateway may not admit another namespace.
		s.wins = s.older && s.Namespace == r.Namespace && gatewaysOf(other).IsSuperset(gatewaysOf(r.doc)) &&
			qualifiedHosts(other).IsSuperset(qualifiedHosts(r.doc))
		for _, route := range resource.List(other, httpPath...) {
			s.blocks = append(s.blocks, delegatedBlocks(root{doc: other, route: route}, all)...)
		}
		s.blocks = slices.DeleteFunc(s.blocks, func(block any) bool {
			only := resource.List(block, "gateways")
			return len(only) > 0 && len(gateways.Intersection(gatewayNames(only, s.Namespace))) == 0
		})
		siblings = append(siblings, s)
	}
	return siblings
}

// exportTo returns the field of that name, or Istio's default.
func exportTo(virtualService resource.Object) []any {
	if namespaces := resource.List(virtualService, "spec", "exportTo"); len(namespaces) > 0 {
		return namespaces
	}
	return []any{"*"}
}

// qualifiedHosts expands the hosts of a VirtualService as Istio does.
func qualifiedHosts(virtualService resource.Object) sets.Set[string] {
	hosts := sets.New[string]()
	for _, host := range hostsOf(virtualService) {
		if !strings.Contains(host, ".") && host != "*" {
			host += "." + resource.String(virtualService, "metadata", "namespace") + ".svc.cluster.local"
		}
		hosts.Insert(host)
	}
	return hosts
}

// delegatedBlocks returns the match blocks of a root's route. If that delegates, they are those of the delegate.
func delegatedBlocks(r root, all []resource.Object) []any {
	delegate := delegateOf(r.doc, r.route)
	if delegate.Name == "" {
		return blocksOf(r.route)
	}
	var blocks []any
	for _, other := range all {
		if traffic.RefOf(virtualServiceKind, other) != delegate {
			continue
		}
		for _, route := range resource.List(other, httpPath...) {
			merged, _ := r.merged(route)
			blocks = append(blocks, merged...)
		}
	}
	return blocks
}

// joinedSiblings returns the VirtualServices whose routes a gateway is sure to join with a root's.
func (w planned) joinedSiblings(ctx context.Context, r root) ([]sibling, error) {
	siblings, err := w.overlappingSiblings(ctx, r)
	return lists.Filter(siblings, sibling.hasSameHost), err
}

func (s sibling) hasSameHost() bool { return s.commonHost == "" }

// overlappingSiblings also returns those that overlap only through a wildcard.
func (w planned) overlappingSiblings(ctx context.Context, r root) ([]sibling, error) {
	gateways := gatewaysOf(r.doc).Delete(meshGateway)
	if len(gateways) == 0 {
		return nil, nil
	}
	all, err := traffic.ListWidely(ctx, w, virtualServiceKind, w.Namespace)
	return r.siblingsAmong(all, gateways), err
}

// findTakenRequests finds a copy that would take another VirtualService's requests. A gateway joins the VirtualServices
// of a host, oldest first, and then moves catch-alls last. The copy of a catch-all has a match, so it stays in front.
// Where the hosts overlap only through a wildcard, that is a warning.
func (w planned) findTakenRequests(ctx context.Context) error {
	var uncertain error
	certain := w.eachCopy(func(step traffic.ManagedRoute, base weighted.Rule, copied resource.Object) error {
		roots, err := w.roots(ctx)
		for _, root := range roots {
			if blocks, _ := root.merged(base.Doc); !slices.ContainsFunc(blocks, isCatchAll) {
				continue // The copy stays beside its base.
			}
			blocks, _ := root.merged(copied)
			siblings, err := w.overlappingSiblings(ctx, root)
			if err != nil {
				return err
			}
			for _, s := range lists.Filter(siblings, func(s sibling) bool { return s.losesTo(blocks) }) {
				const taken = "%s on the catch-all %s would take requests from %s, "
				const remedy = "give that route a match that leaves out the other's requests, " +
					"or put the routes of both in one VirtualService or under one root"
				if s.hasSameHost() {
					return w.Errorf(taken+"which has the same gateway and host", step.Step(), base, s.Ref).WithHint(remedy)
				}
				uncertain = cmp.Or(uncertain, traffic.WarnUnless(false,
					w.Errorf(taken+"if the hosts of their Gateway narrow both to %s", step.Step(), base, s.Ref, s.commonHost).
						WithHint(remedy)))
			}
		}
		return err
	})
	return errors.Join(certain, uncertain)
}

// losesTo reports whether the copy of a catch-all would precede a block of the sibling that now precedes that
// catch-all. Those are an older sibling's catch-alls, and a newer one's other blocks.
func (s sibling) losesTo(copied []any) bool {
	return slices.ContainsFunc(s.blocks, func(block any) bool {
		return isCatchAll(block) == s.older && slices.ContainsFunc(copied, func(own any) bool { return overlaps(own, block) })
	})
}

// isOurs reports whether the Rollout weights another VirtualService too.
func (w planned) isOurs(ref traffic.Ref) bool {
	return slices.Contains(w.table.router.Targets(w.Intent.NamespacedName), traffic.Target{Ref: ref})
}

// mayPrecede reports whether a sibling that the Rollout does not weight may be the older one.
func (w planned) mayPrecede(s sibling) bool { return !s.newer && !w.isOurs(s.Ref) }

// findShadowedRoute finds weighted routes whose requests all go to other routes. It only warns if one may be served.
func (w planned) findShadowedRoute(ctx context.Context) error {
	shadowed := sets.New[string]() // These routes are sure to get no request.
	errs := []error{w.findEarlierRoute(shadowed)}
	roots, err := w.roots(ctx)
	for _, root := range roots {
		under := shadowed
		if len(roots) > 1 { // Another root may serve them.
			under = sets.New[string]()
		}
		errs = append(errs, w.findOlderOnGateway(ctx, root, under), w.findOlderInMesh(ctx, root, under))
	}
	return traffic.WarnUnless(len(shadowed) == len(w.routes), append(errs, err)...)
}

// maxCompared bounds the work on a VirtualService with very many weighted routes.
const maxCompared = 20

// findEarlierRoute finds each weighted route that earlier routes of its VirtualService cover, and adds it to shadowed.
func (w planned) findEarlierRoute(shadowed sets.Set[string]) error {
	var errs []error
	for _, base := range w.routes[:min(len(w.routes), maxCompared)] {
		routes, winner := resource.List(w.Doc, "spec", sectionOf(base)), -1
		served := slices.ContainsFunc(blocksOf(base.Doc), func(own any) bool {
			uri, coversOwn := condition(own, "uri"), func(block any) bool { return covers(block, own) }
			for i, uris := range routeURIs.Map(routes, urisOf)[:base.Index] { // The uri rules out most routes at once.
				if slices.ContainsFunc(uris, uri.Within) && slices.ContainsFunc(blocksOf(routes[i]), coversOwn) &&
					resource.Get(routes[i], "delegate") == nil {
					winner = i
					return false
				}
			}
			return true
		})
		if served {
			continue
		}
		first := sectionOf(base) + " route " + routeList.Identities(routes)[winner]
		if !slices.ContainsFunc(w.routes, func(route weighted.Rule) bool { return route.Name == first }) {
			shadowed.Insert(base.String())
			errs = append(errs, w.Errorf("%s gets no request, as %s before it takes them all", base, first).
				WithHint("move the weighted route up, or narrow the other's match"))
		}
	}
	return errors.Join(errs...)
}

// findOlderOnGateway finds each weighted route that a sibling covers, and adds it to shadowed if that is certain.
func (w planned) findOlderOnGateway(ctx context.Context, r root, shadowed sets.Set[string]) error {
	siblings, err := w.joinedSiblings(ctx, r)
	errs := []error{err}
	for _, s := range siblings {
		for _, base := range onlyHTTP(w.routes) {
			blocks, _ := r.merged(base.Doc)
			served := slices.ContainsFunc(blocks, func(own any) bool {
				return !slices.ContainsFunc(s.blocks, func(block any) bool {
					return covers(block, own) && (isCatchAll(own) || !isCatchAll(block))
				})
			})
			if len(blocks) > 0 && !served && w.mayPrecede(s) {
				errs = append(errs, w.
					Errorf("%s has the same gateway and host and matches all requests of %s, and the older one gets them",
						s.Ref, base).WithHint("remove or narrow the other's route"))
				if s.wins {
					shadowed.Insert(base.String())
				}
			}
		}
	}
	return errors.Join(errs...)
}

// findOlderInMesh finds an older VirtualService for the same host, since sidecars use only the oldest. It looks only in
// the root's namespace, because a sidecar prefers a VirtualService of its own namespace.
func (w planned) findOlderInMesh(ctx context.Context, r root, shadowed sets.Set[string]) error {
	if !gatewaysOf(r.doc).Equal(sets.New(meshGateway)) || len(onlyHTTP(w.routes)) == 0 {
		return nil
	}
	all, err := traffic.List(ctx, w, virtualServiceKind, r.Namespace)
	for _, s := range r.siblingsAmong(all, sets.New(meshGateway)) {
		if s.hasSameHost() && len(s.blocks) > 0 && w.mayPrecede(s) {
			for _, base := range onlyHTTP(w.routes) {
				if s.wins {
					shadowed.Insert(base.String())
				}
			}
			return w.Errorf("%s is for the same host, and sidecars use only the older one", s.Ref).
				WithHint("put the routes of both in one VirtualService")
		}
	}
	return err
}
