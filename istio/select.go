package istio

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

// selector picks routes that the config names.
type selector struct {
	name  string
	fits  func(key string, route any) bool
	first bool
}

// choose marks the routes of a section that the config names, and notes one that is missing.
// open is true if the config leaves the choice open.
func (t *table) choose(section string, items []any) (named []bool, open bool) {
	named = make([]bool, len(items))
	for _, service := range t.router.services {
		if service.ref(t.Intent.Namespace) != t.Ref {
			continue
		}
		selectors := service.selectors(section)
		// Like the built-in, ignore HTTP names where there are only TLS and TCP routes.
		if len(selectors) == 0 || section == "http" && len(items) == 0 {
			open = true
			continue
		}
		for _, selector := range selectors {
			found := false
			for i, key := range routeList.Identities(items) {
				if found && selector.first || !selector.fits(key, items[i]) {
					continue
				}
				named[i], found = true, true
				if delegate := resource.String(items[i], "delegate", "name"); delegate != "" && t.Missing == nil {
					t.Missing = t.Errorf("%s delegates to VirtualService %s", selector.name, delegate).
						WithHint("name the delegate in the Rollout instead")
				}
			}
			if !found && t.Missing == nil {
				t.Missing = t.Errorf("it has no %s (it has: %s)", selector.name, list(describeRoutes(section, items))).
					WithHint("add the route, or correct the Rollout's config")
			}
		}
	}
	return named, open
}

func (v virtualService) selectors(section string) []selector {
	var selectors []selector
	byMatch := func(port int64, hosts []string) {
		wanted := describeMatch(sets.New(port), sets.New(hosts...))
		selectors = append(selectors, selector{
			name: section + " route for " + wanted,
			fits: func(_ string, route any) bool { return matchOf(route) == wanted },
		})
	}
	switch section {
	case "http":
		for _, name := range v.Routes {
			selectors = append(selectors, selector{
				name: fmt.Sprintf("http route %q", name), first: true,
				fits: func(key string, route any) bool {
					return key == name || name == "" && resource.String(route, "name") == ""
				},
			})
		}
	case "tls":
		for _, tls := range v.TLSRoutes {
			byMatch(tls.Port, tls.SNIHosts)
		}
	case "tcp":
		for _, tcp := range v.TCPRoutes {
			byMatch(tcp.Port, nil)
		}
	}
	return selectors
}

// matchOf spells the ports and SNI hosts of a TLS or TCP route.
func matchOf(route any) string {
	ports, hosts := sets.New[int64](), sets.New[string]()
	for _, block := range resource.List(route, "match") {
		ports.Insert(resource.Int(block, "port"))
		for _, host := range resource.List(block, "sniHosts") {
			hosts.Insert(resource.String(host))
		}
	}
	if len(ports) == 0 {
		ports.Insert(0)
	}
	return describeMatch(ports, hosts)
}

func describeMatch(ports sets.Set[int64], hosts sets.Set[string]) string {
	text := "port " + strings.Trim(fmt.Sprint(sets.List(ports)), "[]")
	if text == "port 0" {
		text = "any port"
	}
	if len(hosts) > 0 {
		text += " with sniHosts " + strings.Join(sets.List(hosts), " ")
	}
	return text
}

func describeRoutes(section string, items []any) []string {
	names := make([]string, len(items))
	for i, item := range items {
		names[i] = resource.String(item, "name")
		if section != "http" {
			names[i] = matchOf(item)
		} else if names[i] == "" {
			names[i] = "one with no name"
		}
	}
	return names
}
