package istio

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	corsv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/cors/v3"
	matcherv3 "github.com/envoyproxy/go-control-plane/envoy/type/matcher/v3"
	typev3 "github.com/envoyproxy/go-control-plane/envoy/type/v3"
	"istio.io/istio/pilot/pkg/model"
	"istio.io/istio/pilot/pkg/networking/core"
	"istio.io/istio/pkg/config"
	"istio.io/istio/pkg/wellknown"
)

// services stands for the Services of every case, which live in the namespace shop.
const services = `
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: {name: services, namespace: shop}
spec:
  hosts:
  - web.shop.svc.cluster.local
  - web-stable.shop.svc.cluster.local
  - web-canary.shop.svc.cluster.local
  - other.shop.svc.cluster.local
  - audit.shop.svc.cluster.local
  ports: [{name: http, number: 80, protocol: HTTP}, {name: http-api, number: 8080, protocol: HTTP}]
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: {name: experiment, namespace: shop}
spec:
  hosts: [web-trial.shop.svc.cluster.local]
  ports: [{name: http, number: 9000, protocol: HTTP}]
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: {name: gateway, namespace: shop}
spec:
  hosts: [public-istio.shop.svc.cluster.local]
  ports: [{name: http, number: 80, protocol: HTTP}]
  resolution: STATIC
  endpoints: [{address: 192.0.2.1}]
`

// proxy holds the routes that Istio compiles for one host, and reads them by Envoy's rules.
type proxy struct {
	t      *testing.T
	routes []*routev3.Route
}

// compile gives the sidecar's routes for the case conformance-<name> of the Istio router.
func compile(t *testing.T, name string) proxy {
	t.Helper()
	return sidecar(t, virtualServices(t, name))
}

// sidecar gives the routes for port 80 of the Service web, as a caller in the mesh gets them.
func sidecar(t *testing.T, configs []config.Config) proxy {
	t.Helper()
	return routesOf(t, configs, model.SidecarProxy, "web.shop.svc.cluster.local:80")
}

// ingress gives the routes for shop.example.com, as the Gateway's proxy gets them.
func ingress(t *testing.T, configs []config.Config) proxy {
	t.Helper()
	return routesOf(t, configs, model.Router, "shop.example.com:80")
}

func routesOf(t *testing.T, configs []config.Config, role model.NodeType, virtualHost string) proxy {
	t.Helper()
	for _, host := range virtualHosts(t, configs, role) {
		if host.GetName() == virtualHost {
			return proxy{t, host.GetRoutes()}
		}
	}
	t.Fatalf("Istio compiled no routes for %s", virtualHost)
	return proxy{}
}

func virtualHosts(t *testing.T, configs []config.Config, role model.NodeType) (hosts []*routev3.VirtualHost) {
	t.Helper()
	mesh := core.NewConfigGenTest(t, core.TestOptions{Configs: slices.Concat(configs, inShop(parse(t, services)))})
	node := mesh.SetupProxy(&model.Proxy{Type: role, ConfigNamespace: "shop", IPAddresses: []string{"192.0.2.1"}})
	for _, table := range mesh.Routes(node) {
		hosts = append(hosts, table.GetVirtualHosts()...)
	}
	return hosts
}

// expect checks what becomes of a request such as "GET /a?b=c name=value", by the first route that matches.
func (p proxy) expect(request, want string) {
	p.t.Helper()
	words := strings.Fields(request)
	headers := map[string]string{":method": words[0], ":path": words[1]}
	for _, header := range words[2:] {
		name, value, _ := strings.Cut(header, "=")
		headers[name] = value
	}
	target, err := url.ParseRequestURI(words[1])
	if err != nil {
		p.t.Fatal(err)
	}
	got := "no route"
	if i := slices.IndexFunc(p.routes, func(r *routev3.Route) bool { return p.matches(r.GetMatch(), target, headers) }); i >= 0 {
		got = p.outcome(p.routes[i], target.Path)
	}
	if got != want {
		p.t.Errorf("%s:\n got %s\nwant %s", request, got, want)
	}
}

func (p proxy) matches(match *routev3.RouteMatch, target *url.URL, headers map[string]string) bool {
	fold := func(text string) string { return text }
	if sensitive := match.GetCaseSensitive(); sensitive != nil && !sensitive.GetValue() {
		fold = strings.ToLower
	}
	var ok bool
	switch path := match.GetPathSpecifier().(type) {
	case *routev3.RouteMatch_Prefix:
		ok = strings.HasPrefix(fold(headers[":path"]), fold(path.Prefix))
	case *routev3.RouteMatch_PathSeparatedPrefix:
		ok = strings.HasPrefix(fold(target.Path)+"/", fold(path.PathSeparatedPrefix)+"/")
	case *routev3.RouteMatch_Path:
		ok = fold(target.Path) == fold(path.Path)
	case *routev3.RouteMatch_SafeRegex:
		ok = matchesWhole(path.SafeRegex, target.Path)
	default:
		p.t.Fatalf("cannot read the path of %v", match)
	}
	for _, header := range match.GetHeaders() {
		value, present := headers[strings.ToLower(header.GetName())]
		if header.GetStringMatch() == nil {
			ok = ok && (present == header.GetPresentMatch()) != header.GetInvertMatch()
		} else {
			ok = ok && (present || header.GetTreatMissingHeaderAsEmpty()) &&
				p.matchesString(header.GetStringMatch(), value) != header.GetInvertMatch()
		}
	}
	for _, parameter := range match.GetQueryParameters() {
		query := target.Query()
		ok = ok && query.Has(parameter.GetName()) && p.matchesString(parameter.GetStringMatch(), query.Get(parameter.GetName()))
	}
	return ok
}

func (p proxy) matchesString(matcher *matcherv3.StringMatcher, value string) bool {
	switch pattern := matcher.GetMatchPattern().(type) {
	case *matcherv3.StringMatcher_Exact:
		return value == pattern.Exact
	case *matcherv3.StringMatcher_Prefix:
		return strings.HasPrefix(value, pattern.Prefix)
	case *matcherv3.StringMatcher_SafeRegex:
		return matchesWhole(pattern.SafeRegex, value)
	}
	p.t.Fatalf("cannot read the matcher %v", matcher)
	return false
}

func matchesWhole(pattern *matcherv3.RegexMatcher, value string) bool {
	return regexp.MustCompile("^(?:" + pattern.GetRegex() + ")$").MatchString(value)
}

// outcome words where a route sends a request, and each thing that it does beyond Istio's defaults.
func (p proxy) outcome(route *routev3.Route, path string) string {
	if response := route.GetDirectResponse(); response != nil {
		return fmt.Sprint("status ", response.GetStatus())
	}
	action := route.GetRoute()
	var parts []string
	add := func(format string, args ...any) { parts = append(parts, fmt.Sprintf(format, args...)) }
	if cluster := action.GetCluster(); cluster != "" {
		add("%s%s", destination(cluster), cookies(route.GetResponseHeadersToAdd()))
	}
	for _, cluster := range action.GetWeightedClusters().GetClusters() {
		add("%s %d%s", destination(cluster.GetName()), cluster.GetWeight().GetValue(), cookies(cluster.GetResponseHeadersToAdd()))
	}
	if rewrite := action.GetPrefixRewrite(); rewrite != "" {
		matched := cmp.Or(route.GetMatch().GetPrefix(), route.GetMatch().GetPathSeparatedPrefix(), path)
		add("as %s%s", rewrite, path[len(matched):])
	}
	if rewrite := action.GetRegexRewrite(); rewrite != nil {
		substitution := strings.ReplaceAll(rewrite.GetSubstitution(), `\`, "$")
		add("as %s", regexp.MustCompile(rewrite.GetPattern().GetRegex()).ReplaceAllString(path, substitution))
	}
	if timeout := action.GetTimeout().AsDuration(); timeout > 0 {
		add("timeout %s", timeout)
	}
	const defaultRetries = 2
	if retries := action.GetRetryPolicy(); retries.GetNumRetries().GetValue() != defaultRetries {
		add("%d retries on %s", retries.GetNumRetries().GetValue(), retries.GetRetryOn())
	}
	if filter := route.GetTypedPerFilterConfig()[wellknown.CORS]; filter != nil {
		var cors corsv3.CorsPolicy
		if err := filter.UnmarshalTo(&cors); err != nil {
			p.t.Fatal(err)
		}
		for _, origin := range cors.GetAllowOriginStringMatch() {
			add("CORS %s", origin.GetExact())
		}
	}
	for _, mirror := range action.GetRequestMirrorPolicies() {
		share := mirror.GetRuntimeFraction().GetDefaultValue()
		perPercent := map[typev3.FractionalPercent_DenominatorType]float64{
			typev3.FractionalPercent_HUNDRED: 1, typev3.FractionalPercent_TEN_THOUSAND: 100, typev3.FractionalPercent_MILLION: 10_000,
		}[share.GetDenominator()]
		add("mirror %g%% to %s", float64(share.GetNumerator())/perPercent, destination(mirror.GetCluster()))
	}
	return strings.Join(parts, ", ")
}

// cookies gives each cookie that is set, as in " +a=b". One that replaces the application's has = for +.
func cookies(headers []*corev3.HeaderValueOption) string {
	var set []string
	for _, option := range headers {
		if strings.EqualFold(option.GetHeader().GetKey(), "Set-Cookie") {
			cookie, _, _ := strings.Cut(option.GetHeader().GetValue(), ";")
			sign := " ="
			if option.GetAppendAction() == corev3.HeaderValueOption_APPEND_IF_EXISTS_OR_ADD {
				sign = " +"
			}
			set = append(set, sign+cookie)
		}
	}
	slices.Sort(set)
	return strings.Join(set, "")
}

// destination shortens the name of an Envoy cluster to [subset.]service:port.
func destination(cluster string) string {
	_, subset, host, port := model.ParseSubsetKey(cluster)
	return strings.TrimPrefix(fmt.Sprintf("%s.%s:%d", subset, strings.TrimSuffix(string(host), ".shop.svc.cluster.local"), port), ".")
}
