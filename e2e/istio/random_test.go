package istio

import (
	"maps"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	"istio.io/istio/pilot/pkg/model"
	"istio.io/istio/pkg/config"
	"k8s.io/apimachinery/pkg/runtime"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/randomroutes"
)

func TestNoRandomCopyTakesAnotherRulesRequest(t *testing.T) {
	binary := lanekeeper(t)
	t.Run("VirtualService", func(t *testing.T) {
		cases := randomroutes.Accepted(t, binary, "shop", randomroutes.VirtualServices(100))
		observe := func(gateway string, manifests []string) []randomroutes.Answer {
			configs := parse(t, gateway)
			for _, manifest := range manifests {
				configs = append(configs, parse(t, manifest)...)
			}
			return ask(t, inShop(configs))
		}
		var before, after [][]randomroutes.Answer
		for _, c := range cases {
			before, after = append(before, observe(c.Gateway, c.Before)), append(after, observe(c.Gateway, c.After))
		}
		randomroutes.Judge(t, cases, before, after)
	})
	t.Run("HTTPRoute", func(t *testing.T) {
		cases := randomroutes.Accepted(t, binary, "shop", randomroutes.HTTPRoutes(100, "istio.io/gateway-controller"))
		randomroutes.Judge(t, cases,
			askGateways(t, cases, func(c randomroutes.Case) []string { return c.Before }),
			askGateways(t, cases, func(c randomroutes.Case) []string { return c.After }))
	})
}

// lanekeeper builds the binary that the end-to-end tests run too, unless they are given another.
func lanekeeper(t *testing.T) string {
	t.Helper()
	if path := os.Getenv("E2E_PLUGIN_BINARY"); path != "" {
		return path
	}
	const root, path = "../..", ".tools/lanekeeper"
	if out, err := exec.CommandContext(t.Context(), "go", "-C", root, "build", "-o", path, ".").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return filepath.Join(root, path)
}

// askGateways runs one controller for all cases, and then compiles each case's Gateway alone.
func askGateways(
	t *testing.T, cases []randomroutes.Case, routes func(randomroutes.Case) []string,
) (answers [][]randomroutes.Answer) {
	t.Helper()
	var objects []runtime.Object
	for _, c := range cases {
		for _, manifest := range append(routes(c), c.Gateway) {
			object := asStored(t, objectsOf(t, manifest)[0])
			if gateway, ok := object.(*gatewayv1.Gateway); ok {
				gateway.Spec.Addresses = []gatewayv1.GatewaySpecAddress{
					{Type: new(gatewayv1.HostnameAddressType), Value: "public-istio.shop.svc.cluster.local"},
				}
			}
			objects = append(objects, object)
		}
	}
	all := translateObjects(t, objects)
	for _, c := range cases {
		ofAnother := func(object config.Config) bool { return !strings.Contains(object.Name, c.Name) }
		answers = append(answers, ask(t, slices.DeleteFunc(slices.Clone(all), ofAnother)))
	}
	return answers
}

// ask compiles a gateway's routes, and finds the one that Envoy would choose for each request.
func ask(t *testing.T, configs []config.Config) (answers []randomroutes.Answer) {
	t.Helper()
	hosts := virtualHosts(t, configs, model.Router)
	for _, request := range randomroutes.Requests() {
		target, err := url.ParseRequestURI(request.Path)
		if err != nil {
			t.Fatal(err)
		}
		headers := map[string]string{":method": request.Method, ":path": request.Path}
		maps.Copy(headers, request.Header)
		var answer randomroutes.Answer
		for _, route := range narrowest(hosts, request.Host).GetRoutes() {
			if (proxy{t: t}).matches(route.GetMatch(), target, headers) {
				answer.Rule = int(route.GetRoute().GetTimeout().GetSeconds())
				answer.Canary = strings.Contains(route.GetRoute().GetCluster(), "web-canary")
				break
			}
		}
		answers = append(answers, answer)
	}
	return answers
}

func narrowest(hosts []*routev3.VirtualHost, name string) *routev3.VirtualHost {
	_, parent, _ := strings.Cut(name, ".")
	for _, domain := range []string{name, "*." + parent, "*"} {
		for _, host := range hosts {
			if slices.Contains(host.GetDomains(), domain) {
				return host
			}
		}
	}
	return nil
}
