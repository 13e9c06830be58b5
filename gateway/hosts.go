package gateway

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/lists"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/stringmatch"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// hostnamesOf returns a route's hostnames. A route with none gets the empty one, which matches every host.
func hostnamesOf(route resource.Object) []string {
	hostnames := resource.List(route, "spec", "hostnames")
	if len(hostnames) == 0 {
		return []string{""}
	}
	return lists.Map(hostnames, func(hostname any) string { return resource.String(hostname) })
}

func isWildcard(hostname string) bool { return strings.HasPrefix(hostname, "*.") }

func anyCoversHost(hostnames []string, inner string) bool {
	return slices.ContainsFunc(hostnames, func(outer string) bool { return stringmatch.CoversHost(outer, inner) })
}

// commonHostnames returns the narrower one of each pair that overlaps.
func commonHostnames(a, b []string) []string {
	return append(
		lists.Filter(a, func(hostname string) bool { return anyCoversHost(b, hostname) }),
		lists.Filter(b, func(hostname string) bool { return anyCoversHost(a, hostname) })...)
}

// attachment is a route on one listener.
type attachment struct {
	parent    parent
	namespace string
	hostnames []string
	// class and port are zero where the parent is no Gateway that can be read.
	class string
	port  int64
}

// attachmentsOf returns a route's attachment to each listener, with the hostnames that both match. It ignores
// allowedRoutes, so it may return too many. unread is the error of a read that may succeed later.
func attachmentsOf(ctx context.Context, read traffic.Reader, route resource.Object) (all []attachment, unread error) {
	for _, p := range parentsOf(route) {
		at := attachment{parent: p, namespace: resource.String(route, "metadata", "namespace"), hostnames: hostnamesOf(route)}
		gateway, err := p.gateway(ctx, read)
		if errors.Is(err, traffic.ErrTransient) {
			unread = err
		}
		listeners := resource.List(gateway, "spec", "listeners")
		if len(listeners) == 0 {
			all = append(all, at)
		}
		for _, listener := range listeners {
			name := resource.String(listener, "name")
			at.class, at.port = resource.String(gateway, "spec", "gatewayClassName"), resource.Int(listener, "port")
			at.hostnames = commonHostnames(hostnamesOf(route), []string{resource.String(listener, "hostname")})
			if cmp.Or(p.section, name) == name && cmp.Or(p.port, at.port) == at.port && len(at.hostnames) > 0 {
				all = append(all, at)
			}
		}
	}
	return all, unread
}

// hostnamesOnListeners returns the hostnames that a route serves, narrowed by those Gateways that can be read.
func hostnamesOnListeners(ctx context.Context, read traffic.Reader, route resource.Object) (hostnames []string) {
	attachments, _ := attachmentsOf(ctx, read, route)
	for _, at := range attachments {
		hostnames = append(hostnames, at.hostnames...)
	}
	return hostnames
}

// sharesRequests reports whether one request can reach both attachments.
func (a attachment) sharesRequests(b attachment, sharesPorts bool) bool {
	if a.port != 0 && b.port != 0 {
		return a.port == b.port && (a.parent.isSame(b.parent) || sharesPorts && a.class == b.class)
	}
	// A mesh route applies to the callers in its own namespace, or to all if it is in the Service's.
	return a.parent.overlaps(b.parent) && (a.namespace == b.namespace || !a.parent.isMesh())
}

// virtualHost is the routes that compete for the requests to one host and port.
type virtualHost struct {
	// name is the narrowest hostname that these requests match.
	name string
	// hostnames has all hostnames of each competing route on that port.
	hostnames map[*placedRoute][]string
	// guessed is true if the Gateway cannot be read, and its listener is assumed to have this hostname.
	guessed bool
	// beforeCopies ranks the routes' own rules as if they had no copies beside them.
	beforeCopies bool
}

// virtualHostsOf returns each virtual host on which the route own serves requests.
func virtualHostsOf(
	ctx context.Context, read traffic.Reader, own *placedRoute, siblings []*placedRoute, sharesPorts bool,
) (hosts []virtualHost, unread error) {
	hosts = []virtualHost{{}} // Its own rules compete on any Gateway.
	if len(siblings) == 0 {
		return hosts, nil
	}
	attachments := map[*placedRoute][]attachment{}
	for _, route := range append(siblings, own) {
		var err error
		attachments[route], err = attachmentsOf(ctx, read, route.doc)
		unread = cmp.Or(unread, err)
	}
	for _, at := range attachments[own] {
		onPort, names := map[*placedRoute][]string{}, []string(nil)
		for route, others := range attachments {
			for _, other := range lists.Filter(others, func(b attachment) bool { return at.sharesRequests(b, sharesPorts) }) {
				onPort[route] = append(onPort[route], other.hostnames...)
				names = append(names, commonHostnames(at.hostnames, other.hostnames)...)
			}
		}
		slices.Sort(names)
		for _, name := range slices.Compact(names) {
			host := virtualHost{name: name, hostnames: map[*placedRoute][]string{}}
			narrowed := virtualHost{name: name, hostnames: map[*placedRoute][]string{}, guessed: true}
			for route, hostnames := range onPort {
				if anyCoversHost(hostnames, name) {
					host.hostnames[route], narrowed.hostnames[route] = hostnames, []string{name}
				}
			}
			hosts = append(hosts, host)
			if at.port == 0 && !at.parent.isMesh() && name != "" {
				hosts = append(hosts, narrowed)
			}
		}
	}
	// The virtual hosts that were found include the route's own rules, so the empty one is no longer needed.
	if len(hosts) > 1 {
		hosts = hosts[1:]
	}
	return hosts, unread
}
