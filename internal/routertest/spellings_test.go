package routertest_test

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

// A scenario writes an object as "main: web-stable 80, web-canary 20; own: legacy 100". A backend
// may be "name.namespace", and may have no weight. A spelling turns that into one router's YAML, and back.

type backend struct{ name, weight string }

type rule struct {
	name     string
	backends []backend
}

func parseRules(text string) (rules []rule) {
	for part := range strings.SplitSeq(text, "; ") {
		name, list, _ := strings.Cut(part, ": ")
		r := rule{name: name}
		for item := range strings.SplitSeq(list, ", ") {
			name, weight, _ := strings.Cut(item, " ")
			r.backends = append(r.backends, backend{name, weight})
		}
		rules = append(rules, r)
	}
	return rules
}

func join[T any](items []T, separator string, spell func(T) string) string {
	var parts []string
	for _, item := range items {
		parts = append(parts, spell(item))
	}
	return strings.Join(parts, separator)
}

// weightField is the weight as a further key of a JSON object, if it has one.
func (b backend) weightField() string {
	if b.weight == "" {
		return ""
	}
	return `, "weight": ` + b.weight
}

// reference spells the name under a key, and the namespace if there is one.
func (b backend) reference(key string) string {
	name, namespace, elsewhere := strings.Cut(b.name, ".")
	if elsewhere {
		return fmt.Sprintf("%s: %s, namespace: %s%s", key, name, namespace, b.weightField())
	}
	return fmt.Sprintf("%s: %s%s", key, name, b.weightField())
}

func show(name string, weight any) string {
	return strings.TrimSuffix(strings.TrimSuffix(name, ".")+" "+fmt.Sprint(cmp.Or[any](weight, "")), " ")
}

type spelling struct {
	// key is that of the object with the rules.
	key string
	// block is the plugin's block for a canary of this name. rule is empty to weight every rule.
	block   func(rule, canary string) string
	objects func(rules []rule) string
	read    func(object resource.Object) string
	// lacks are the needs of scenarios that the proxy cannot meet.
	lacks need
	// omitsIdle is true where the Rollout's backends are not listed while they have no weight.
	omitsIdle bool
}

var idleBackend = regexp.MustCompile(`, web-(stable|canary) 0\b|web-(stable|canary) 0, `)

// listed returns rules as the proxy must have them.
func (s spelling) listed(rules string) string {
	if s.omitsIdle {
		return idleBackend.ReplaceAllString(rules, "")
	}
	return rules
}

// need is something that not every proxy has.
type need int

const (
	lists need = 1 << iota // a list of backends, which NGINX has not
	namespaces
	severalRules // an object has several lists, and tells them apart by something that can change
	namedRules   // the config can choose among those
	unnamedRules // the config can leave the choice of rules open
	omittedWeights
	headerRules // copies that are rules with a name
	mirrors
	services // stable and the canary are Services, and not subsets
)

func readRules(list string, backends string, spell func(any) string) func(resource.Object) string {
	return func(object resource.Object) string {
		return join(resource.List(object, "spec", list), "; ", func(r any) string {
			return resource.String(r, "name") + ": " + join(resource.List(r, backends), ", ", spell)
		})
	}
}

func istio(subsets bool) spelling {
	s := spelling{key: "VirtualService shop/web"}
	s.block = func(rule, canary string) string {
		block := "istio: {virtualService: {name: web, routes: [" + rule + "]}"
		if subsets {
			block += ", destinationRule: {name: web, stableSubsetName: web-stable, canarySubsetName: " + canary + "}"
		}
		return block + "}"
	}
	s.objects = func(rules []rule) string {
		return "{kind: VirtualService, metadata: {name: web}, spec: {hosts: [web], http: [" + join(rules, ", ", func(r rule) string {
			return fmt.Sprintf("{name: %[1]s, match: [{uri: {prefix: /%[1]s}}], route: [%s]}",
				r.name, join(r.backends, ", ", func(b backend) string {
					destination := "host: " + b.name
					if subsets && (b.name == "web-stable" || b.name == "web-canary") {
						destination = "host: web, subset: " + b.name
					} else if strings.Contains(b.name, ".") {
						destination += ".svc.cluster.local"
					}
					return "{destination: {" + destination + "}" + b.weightField() + "}"
				}))
		}) + "]}}"
	}
	s.read = readRules("http", "route", func(item any) string {
		name := cmp.Or(resource.String(item, "destination", "subset"), resource.String(item, "destination", "host"))
		return show(strings.TrimSuffix(name, ".svc.cluster.local"), resource.Get(item, "weight"))
	})
	if subsets {
		s.lacks = services
	}
	return s
}

// gateway gives each backendRef more fields.
func gateway(fields string) spelling {
	return spelling{
		key: "HTTPRoute shop/web", lacks: omittedWeights, // The API server fills in 1.
		block: func(rule, _ string) string {
			return "gatewayAPI: {httpRoutes: [{name: web, useHeaderRoutes: true, ruleName: '" + rule + "'}]}"
		},
		objects: func(rules []rule) string {
			return "{kind: HTTPRoute, metadata: {name: web}, spec: {parentRefs: [{name: public}], rules: [" + join(rules, ", ", func(r rule) string {
				return fmt.Sprintf("{name: %[1]s, matches: [{path: {type: PathPrefix, value: /%[1]s}}], backendRefs: [%s]}", r.name,
					join(r.backends, ", ", func(b backend) string { return "{" + fields + "port: 80, " + b.reference("name") + "}" }))
			}) + "]}}"
		},
		read: readRules("rules", "backendRefs", func(item any) string {
			return show(resource.String(item, "name")+"."+resource.String(item, "namespace"), resource.Get(item, "weight"))
		}),
	}
}

func traefik(kind, key string, lacks need, spec func(rules []rule, entries func(rule) string) string) spelling {
	s := spelling{key: kind + " shop/web", lacks: lacks | namedRules | omittedWeights | headerRules | mirrors, omitsIdle: true}
	s.block = func(_, _ string) string { return "traefik: {" + key + ": web}" }
	s.objects = func(rules []rule) string {
		return "{kind: " + kind + ", metadata: {name: web}, spec: " + spec(rules, func(r rule) string {
			return "services: [" + join(r.backends, ", ", func(b backend) string { return "{port: 80, " + b.reference("name") + "}" }) + "]"
		}) + "}"
	}
	s.read = func(object resource.Object) string {
		routes := resource.List(object, "spec", "routes")
		if routes == nil {
			routes = []any{resource.With(resource.Map(object, "spec", "weighted"), "Path(`/main`)", "match")}
		}
		return join(routes, "; ", func(route any) string {
			name := strings.TrimSuffix(strings.TrimPrefix(resource.String(route, "match"), "Path(`/"), "`)")
			return name + ": " + join(resource.List(route, "services"), ", ", func(item any) string {
				return show(resource.String(item, "name")+"."+resource.String(item, "namespace"), resource.Get(item, "weight"))
			})
		})
	}
	return s
}

const actionPrefix = "alb.ingress.kubernetes.io/actions."

func paths(object resource.Object) []any {
	return resource.List(resource.List(object, "spec", "rules")[0], "http", "paths")
}

var spellings = map[string]spelling{
	"Istio hosts":              istio(false),
	"Istio subsets":            istio(true),
	"Gateway API":              gateway(""),
	"Gateway API, Linkerd way": gateway("group: core, kind: Service, "),
	"TraefikService": traefik("TraefikService", "weightedTraefikServiceName", severalRules,
		func(rules []rule, entries func(rule) string) string {
			return "{weighted: {" + entries(rules[0]) + "}}"
		}),
	"Traefik IngressRoute": traefik("IngressRoute", "ingressRoute", 0, func(rules []rule, entries func(rule) string) string {
		return "{routes: [" + join(rules, ", ", func(r rule) string { return "{match: 'Path(`/" + r.name + "`)', " + entries(r) + "}" }) + "]}"
	}),
	"toy": {
		key: "Split shop/web", lacks: omittedWeights | headerRules | mirrors,
		block: func(rule, _ string) string { return "toy: {split: web, rule: '" + rule + "'}" },
		objects: func(rules []rule) string {
			return "{kind: Split, metadata: {name: web}, spec: {rules: [" + join(rules, ", ", func(r rule) string {
				return "{name: " + r.name + ", backends: [" +
					join(r.backends, ", ", func(b backend) string { return "{" + b.reference("service") + "}" }) + "]}"
			}) + "]}}"
		},
		read: readRules("rules", "backends", func(item any) string {
			return show(resource.String(item, "service")+"."+resource.String(item, "namespace"), resource.Get(item, "weight"))
		}),
	},
	"ALB": {
		key: "Ingress shop/web", lacks: namespaces | unnamedRules | omittedWeights | headerRules | mirrors,
		block: func(rule, _ string) string { return "alb: {ingress: web, actions: [" + rule + "]}" },
		objects: func(rules []rule) string {
			actions := join(rules, ", ", func(r rule) string {
				return actionPrefix + r.name + `: '{"type": "forward", "forwardConfig": {"targetGroups": [` +
					join(r.backends, ", ", func(b backend) string {
						return `{"serviceName": "` + b.name + `", "servicePort": "80"` + b.weightField() + "}"
					}) + "]}}'"
			})
			return "{kind: Ingress, metadata: {name: web, annotations: {alb.ingress.kubernetes.io/target-type: ip, " + actions +
				"}}, spec: {rules: [{http: {paths: [" + join(rules, ", ", func(r rule) string {
				return fmt.Sprintf("{path: /%[1]s, pathType: Prefix, backend: {service: {name: %[1]s, port: {name: use-annotation}}}}", r.name)
			}) + "]}}]}}"
		},
		read: func(object resource.Object) string {
			return join(paths(object), "; ", func(path any) string {
				name := resource.String(path, "backend", "service", "name")
				action, _ := resource.Parse([]byte(resource.Annotation(object, actionPrefix+name)))
				return name + ": " + join(resource.List(action, "forwardConfig", "targetGroups"), ", ", func(group any) string {
					return show(resource.String(group, "serviceName"), resource.Get(group, "weight"))
				})
			})
		},
	},
	"NGINX": {
		key: "Ingress shop/web-web-canary", lacks: lists | namespaces | unnamedRules | omittedWeights | headerRules | mirrors,
		block: func(_, _ string) string { return "nginx: {stableIngress: web}" },
		objects: func([]rule) string {
			return "{kind: Ingress, metadata: {name: web}, spec: {rules: [{host: web, http: {paths: " +
				"[{path: /main, pathType: Prefix, backend: {service: {name: web-stable, port: {number: 80}}}}]}}]}}"
		},
		read: func(object resource.Object) string {
			var weight int
			_, _ = fmt.Sscan(resource.Annotation(object, "nginx.ingress.kubernetes.io/canary-weight"), &weight)
			return fmt.Sprintf("main: web-stable %d, web-canary %d", 100-weight, weight)
		},
	},
}
