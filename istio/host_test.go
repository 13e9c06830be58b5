package istio

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/validation"
)

func FuzzHost(f *testing.F) {
	for _, seed := range []string{"web", "web.shop", "Web.shop.svc.cluster.local.", "web.shop.svc.corp", "api.example.com",
		"*.shop.svc.cluster.local", "*", ""} {
		f.Add(seed, "web", "shop")
	}
	f.Fuzz(func(t *testing.T, text, name, namespace string) {
		if parsed := parseHost(text, "mesh"); !parsed.covers(parsed) && !strings.HasPrefix(parsed.name, "*") {
			t.Fatalf("%q does not cover itself", text)
		}
		if len(validation.IsDNS1123Label(name))+len(validation.IsDNS1123Label(namespace)) > 0 {
			return
		}
		service, short := host{name: name, namespace: namespace}, name+"."+namespace
		for _, holder := range []string{namespace, "mesh"} {
			for _, spelling := range []string{
				short, short + ".svc", short + ".svc.cluster.local.", strings.ToUpper(short) + ".svc.corp", spellHost(name, namespace, text, holder),
			} {
				if got := parseHost(spelling, holder); got != service {
					t.Fatalf("%q in %s is %v, not %v", spelling, holder, got, service)
				}
			}
		}
		// Taking another host for our Service would move its weight.
		if labels := strings.Split(strings.ToLower(strings.TrimSpace(text)), "."); parseHost(text, "mesh") == service &&
			(labels[0] != name || namespace != "mesh" && labels[1] != namespace) {
			t.Fatalf("%q is taken for %v", text, service)
		}
		if parseHost(short+".example.com", namespace) == service || parseHost("*."+namespace+"x.svc.cluster.local", namespace).covers(service) ||
			!parseHost("*."+namespace+".svc.cluster.local", "mesh").covers(service) {
			t.Fatalf("%v is confused with a name outside its namespace", service)
		}
	})
}
