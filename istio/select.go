package istio

import (
	"cmp"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/lists"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

// namedRoutes reports which routes of a section the config names, and sets t.Missing if one is absent or delegates.
// open is true if the config names none there, so that each route with both stable and canary is weighted.
func (t *table) namedRoutes(section string, items []any) (named []bool, open bool) {
	named = make([]bool, len(items))
	for _, service := range t.router.services {
		if service.ref(t.Intent.Namespace) != t.Ref {
			continue
		}
		wanted := service.routesIn(section)
		// Like the built-in, ignore HTTP names where there are only TLS and TCP routes.
		if len(wanted) == 0 || section == "http" && len(items) == 0 {
			open = true
			continue
		}
		for _, name := range wanted {
			label, found := findRoutes(section, name, items)
			if found == nil && t.Missing == nil {
				t.Missing = t.Errorf("it has no %s (it has: %s)", label, listFirst(describeRoutes(section, items))).
					WithHint("add the route, or correct the Rollout's config")
			}
			for _, i := range found {
				named[i] = true
				if delegate := resource.String(items[i], "delegate", "name"); delegate != "" && t.Missing == nil {
					t.Missing = t.Errorf("%s delegates to VirtualService %s", label, delegate).
						WithHint("name the delegate in the Rollout instead")
				}
			}
		}
	}
	return named, open
}

// routesIn lists the routes that the config names in a section: HTTP routes by name, and others by their match.
func (v virtualService) routesIn(section string) []string {
	switch section {
	case "tls":
		return lists.Map(v.TLSRoutes, func(r tlsRoute) string { return describeMatch(sets.New(r.Port), r.SNIHosts) })
	case "tcp":
		return lists.Map(v.TCPRoutes, func(r tcpRoute) string { return describeMatch(sets.New(r.Port), nil) })
	}
	return v.Routes
}

// findRoutes returns the index of the first HTTP route with a name, or of each other route with a match.
func findRoutes(section, name string, items []any) (label string, found []int) {
	label = section + " route for " + name
	if section == "http" {
		label = fmt.Sprintf("http route %q", name)
	}
	for i, key := range routeList.Identities(items) {
		if section == "http" && (key == name || name == "" && resource.String(items[i], "name") == "") {
			return label, []int{i}
		} else if section != "http" && matchOf(items[i]) == name {
			found = append(found, i)
		}
	}
	return label, found
}

// matchOf describes a TLS or TCP route by its ports and SNI hosts, in the form of routesIn.
func matchOf(route any) string {
	ports, hosts := sets.New[int64](), []string(nil)
	for _, block := range blocksOf(route) {
		ports.Insert(resource.Int(block, "port"))
		for _, host := range resource.List(block, "sniHosts") {
			hosts = append(hosts, resource.String(host))
		}
	}
	return describeMatch(ports, hosts)
}

func describeMatch(ports sets.Set[int64], hosts []string) string {
	text := "port " + strings.Trim(fmt.Sprint(sets.List(ports)), "[]")
	if text == "port 0" {
		text = "any port"
	}
	if len(hosts) > 0 {
		text += " with sniHosts " + strings.Join(sets.List(sets.New(hosts...)), " ")
	}
	return text
}

func describeRoutes(section string, items []any) []string {
	if section != "http" {
		return lists.Map(items, matchOf)
	}
	return lists.Map(items, func(route any) string { return cmp.Or(resource.String(route, "name"), "one with no name") })
}
