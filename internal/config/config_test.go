package config

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"sigs.k8s.io/yaml"
)

func newBlock() reflect.Value { return reflect.New(Loader{}.BlockType()).Elem() }

func rolloutWith(t *testing.T, block, builtIn string) *v1alpha1.Rollout {
	t.Helper()
	ro := &v1alpha1.Rollout{}
	text := fmt.Sprintf("{metadata: {namespace: shop, name: web}, spec: {strategy: {canary: {trafficRouting: {plugins: {%s: %s}, %s}}}}}",
		DefaultName, block, builtIn)
	if err := yaml.Unmarshal([]byte(text), ro); err != nil {
		t.Fatal(err)
	}
	return ro
}

func TestHarmlessVariantsMeanTheSame(t *testing.T) {
	for clean, variants := range map[string][]string{
		"{alb: {ingresses: [a, b], servicePort: 80}}": {
			`{alb: {ingresses: [a, b], servicePort: "80"}}`,
			`{alb: {ingresses: [" a ", b, a, "", null], servicePort: " 080"}, istio: null}`,
		},
		"{istio: {virtualService: {name: a, routes: [main], tcpRoutes: [{port: 1}]}}, settle: 5s}": {
			`{istio: {virtualServices: {name: a, routes: main, tcpRoutes: {port: "1"}}}, settle: 5}`,
		},
		`{nginx: {stableIngress: a, additionalIngressAnnotations: {x: "1", z: "true"}}}`: {
			`{nginx: {stableIngress: a, stableIngresses: [a], annotationPrefix: nginx.ingress.kubernetes.io/,
				additionalIngressAnnotations: {x: 1, nginx.ingress.kubernetes.io/z: true, gone: null}}}`,
		},
	} {
		want, err := Loader{Name: DefaultName}.Load(rolloutWith(t, clean, ""))
		if err != nil {
			t.Fatal(err)
		}
		for _, variant := range variants {
			if got, err := (Loader{Name: DefaultName}).Load(rolloutWith(t, variant, "")); err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("%s differs from %s (%v)", variant, clean, err)
			}
		}
	}
}

func TestAnErrorNamesTheRolloutTheCauseAndTheRemedy(t *testing.T) {
	for _, c := range []struct{ block, builtIn, want string }{
		{"{nginx: {stableIngres: a}}", "", `unknown key "nginx.stableIngres"; remove it, or use the nearest known key, "stableIngress"`},
		{"{istio: {virtualServices: [{name: a, Route: b}]}}", "",
			`"istio.virtualServices[0].Route"; remove it, or use the nearest known key, "routes"`},
		{"{nginx: null, stableIngress: a}", "", `unknown key "stableIngress"; indent it under nginx`},
		{"{annotationPrefix: a}", "", `unknown key "annotationPrefix"; indent it under alb or nginx`},
		{"{istio: {virtualService: {name: a}, routes: [b]}}", "", `"istio.routes"; indent it under virtualService`},
		{"{apisix: {route: {name: web}}}", "", `unknown key "apisix"; keep it under trafficRouting`},
		{"{}", "", "it names no router; add"},
		{"web", "", `it is "web"; give a mapping with the keys alb, gatewayAPI, istio, nginx, traefik, settle`},
		{"{alb: {}}", "", "alb: ingress is not set; set it"},
		{"{alb: {ingress: 'a, b'}}", "", `ingress "a, b" is not a Kubernetes name; use`},
		{"{alb: {ingress: [a]}}", "", `alb.ingress is ["a"]; give one text`},
		{"{alb: {ingress: a, servicePort: 70000}}", "", `servicePort "70000" is no port; give`},
		{"{alb: {ingress: a, stickinessConfig: {enabled: true}}}", "", "durationSeconds is 0; give a number from 1 to 604800"},
		{"{istio: {virtualService: {name: a}, destinationRule: {name: a}}}", "", "does not name two subsets; set"},
		{"{nginx: {stableIngress: a, canaryIngressAnnotations: {rollouts.argoproj.io/lanekeeper: c}}}", "", "keeps its record"},
		{"{nginx: {stableIngress: a}, settle: soon}", "", `settle is "soon"; give a time such as 5s`},
		{"{nginx: {stableIngress: a}}", "nginx: {stableIngress: a}", "would write Ingress shop/web-a-canary; remove the built-in block"},
		{"{istio: {virtualService: {name: a}}}", "istio: {virtualService: {name: a.shop}}", "would write VirtualService shop/a; remove"},
		{"{alb: {ingress: a}}", "alb: {ingress: b, servicePort: 80}", "would erase status.alb; move"},
		{"{alb: {ingress: " + strings.Repeat("a", maxConfig) + "}}", "", "over the limit of 65536; shorten it"},
	} {
		_, err := Loader{Name: DefaultName}.Load(rolloutWith(t, c.block, c.builtIn))
		if err == nil || !strings.HasPrefix(err.Error(), "Rollout shop/web: ") || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.60s: got %v, want %q", c.block, err, c.want)
		}
	}
}

func TestAnUnknownKeyLeavesTheRestForAnAbort(t *testing.T) {
	ro := rolloutWith(t, "{aaa: 1, alb: {ingress: a, bad: 1}, nginx: {stableIngress: b}}", "")
	config, err := Loader{Name: DefaultName}.Load(ro)
	if got := fmt.Sprint(config.Refs(ro)); err == nil || got != "[Ingress shop/a Ingress shop/web-b-canary]" {
		t.Errorf("got %s and %v", got, err)
	}
}

// fill gives every field a value, so that a key that Argo adds shows up here.
func fill(v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem())
	case reflect.Struct:
		for _, field := range v.Fields() {
			fill(field)
		}
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0))
	case reflect.Map:
		v.Set(reflect.ValueOf(map[string]string{"a": "b"}))
	case reflect.String:
		v.SetString("a")
	case reflect.Bool:
		v.SetBool(true)
	default:
		v.SetInt(1)
	}
}

func TestEveryKeyOfTheBuiltInBlocksIsKnown(t *testing.T) {
	var routing v1alpha1.RolloutTrafficRouting
	for _, block := range []any{&routing.ALB, &routing.Istio, &routing.Nginx} {
		fill(reflect.ValueOf(block).Elem())
	}
	raw, err := json.Marshal(routing)
	if errs := decode(raw, newBlock()); err != nil || len(errs) > 0 {
		t.Errorf("%s: %v %v", raw, err, errs)
	}
}

func TestCommandsTakeTheGatewayPluginsBlockLast(t *testing.T) {
	plugins := map[string]json.RawMessage{"argoproj-labs/gatewayAPI": []byte(`{"httpRoute": "web"}`)}
	ro := &v1alpha1.Rollout{}
	ro.Spec.Strategy.Canary = &v1alpha1.CanaryStrategy{TrafficRouting: &v1alpha1.RolloutTrafficRouting{Plugins: plugins}}
	if got := LoaderFor(ro).Name; got != GatewayPluginName {
		t.Errorf("alone, got %s", got)
	}
	plugins["shop/lanes"] = []byte(`{"nginx": {"stableIngress": "web"}}`)
	if got := LoaderFor(ro).Name; got != "shop/lanes" {
		t.Errorf("beside a block of ours, got %s", got)
	}
}
