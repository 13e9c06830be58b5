package istio

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/lists"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/stringmatch"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// findSharedRoute finds a route that another Rollout weights too. The cookie routes would freeze that one's weights.
func (w planned) findSharedRoute(context.Context) error {
	for _, base := range onlyHTTP(w.routes) {
		err := w.SharedWith(base.String(), destinationList.Identities(resource.List(base.Doc, "route")))
		if err != nil {
			return &traffic.RouteError{Route: traffic.AffinityRoute, Err: err}
		}
	}
	return nil
}

// findLostCookie finds a reason why the cookie of sessionAffinity would not reach the client, or not come back.
func (w planned) findLostCookie(ctx context.Context) error {
	isSetCookie := func(name any) bool { return strings.EqualFold(resource.String(name), "Set-Cookie") }
	for _, base := range onlyHTTP(w.routes) {
		response := resource.Get(base.Doc, "headers", "response")
		if resource.Folded(response, "set", "set-cookie") != nil ||
			slices.ContainsFunc(resource.List(response, "remove"), isSetCookie) {
			return w.Errorf("%s sets or removes Set-Cookie, which drops the cookie of %s", base, traffic.AffinityRoute).
				WithHint("use headers.response.add for a cookie of your own")
		}
		paths := urisOf(base.Doc)
		if isDelegate(w.Doc) { // A block with no uri may have its root's.
			paths = lists.Filter(paths, func(path stringmatch.Match) bool { return path.Type != "" })
		}
		if err := w.FindUncovered(base.String(), resource.List(w.Doc, "spec", "hosts"), paths); err != nil {
			return err
		}
	}
	return cmp.Or(w.FindSharedCookie(), w.findCookieOnHost(ctx))
}

// findCookieOnHost finds another Rollout's cookie of the same name, in the other delegates of each root and in the
// VirtualServices that a gateway joins with it.
func (w planned) findCookieOnHost(ctx context.Context) error {
	roots, err := w.roots(ctx)
	for _, r := range roots {
		siblings, listErr := w.joinedSiblings(ctx, r)
		err = cmp.Or(err, listErr)
		for _, route := range resource.List(r.doc, httpPath...) {
			if resource.Get(route, "delegate") != nil {
				all, listErr := traffic.ListWidely(ctx, w, virtualServiceKind, w.Namespace)
				err = cmp.Or(err, listErr)
				blocks := delegatedBlocks(root{doc: r.doc, route: route}, all)
				siblings = append(siblings, sibling{Ref: delegateOf(r.doc, route), blocks: blocks})
			}
		}
		for _, other := range slices.DeleteFunc(siblings, func(s sibling) bool { return w.isOurs(s.Ref) }) {
			for _, block := range other.blocks {
				err = cmp.Or(err, w.FindCookieIn(other.Ref, resource.String(block, "headers", "cookie", "regex")))
			}
		}
	}
	return err
}
