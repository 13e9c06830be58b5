package migrate

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/manifest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

const head = `apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: web}
spec:
  selector: {}
  strategy:
    canary:
`

func indented(lines, margin string) string { return shift("\n"+lines, "", margin)[1:] }

// canary is a Rollout with these lines under canary, where @ stands for the plugin's name.
func canary(lines string) string {
	return head + indented(strings.ReplaceAll(strings.TrimPrefix(lines, "\n"), "@", "lanekeeper/router"), "      ") + "\n"
}

// routed is canary with the lines under trafficRouting.
func routed(lines string) string {
	return canary("trafficRouting:\n" + indented(strings.TrimPrefix(lines, "\n"), "  "))
}

func ours(lines string) string {
	return routed("plugins:\n  @:\n" + indented(strings.TrimPrefix(lines, "\n"), "    "))
}

func patch(text string) string { return strings.Replace(text, "  selector: {}\n", "", 1) }

func rewrite(text string, reverse bool) (Result, error) {
	return Rewrite(manifest.Text{Name: "web.yaml", UTF8: []byte(text)}, Options{Plugin: "lanekeeper/router", Reverse: reverse})
}

// wantRewrite also checks that a second run changes nothing.
func wantRewrite(t *testing.T, from, to string, reverse bool) {
	t.Helper()
	for _, text := range []string{from, to} {
		got, err := rewrite(text, reverse)
		if err != nil {
			t.Fatalf("%v, for:\n%s", err, text)
		}
		if diff := cmp.Diff(to, string(got.UTF8)); diff != "" {
			t.Fatalf("reverse=%v (-want +got):\n%s", reverse, diff)
		}
	}
}

// inEachLineEnding runs a check with LF and CRLF, with and without a last line break.
func inEachLineEnding(from, to string, check func(from, to string)) {
	for _, eol := range []string{"\n", "\r\n"} {
		from, to := strings.ReplaceAll(from, "\n", eol), strings.ReplaceAll(to, "\n", eol)
		check(from, to)
		check(strings.TrimSuffix(from, eol), strings.TrimSuffix(to, eol))
	}
}

const (
	alb     = "alb: {ingress: a, servicePort: 80}"
	nginx   = "nginx: {stableIngress: w}"
	traefik = "traefik: {weightedTraefikServiceName: w}"
)

func TestMovesOverAndBackByteForByte(t *testing.T) {
	commented := `
# Public.
alb: # AWS
  ingresses:
  - a

  # The port.
  servicePort: 80   # http
  # rootService: old

nginx:
  stableIngress: 'n'
  canaryIngressAnnotations:
    snippet: |
      # no comment
        é: [

      }
    other: >-
      two
      lines`
	list := func(text string) string {
		item := "-" + indented(text, "  ")[1:]
		return "apiVersion: v1\nkind: List\nitems:\n" + item + "- {kind: Service, apiVersion: v1}\n" + item
	}
	around := func(text string) string {
		return "# Head.\n---\nkind: ConfigMap\ndata: {alb:   \"a\u2028b\"}\n---\n---\n" + text + "...\n\ufeff---\n" + text
	}
	shared := func(text string) string {
		return list(strings.Replace(text, "trafficRouting:", "trafficRouting: &r", 1)) +
			"- {kind: Rollout, spec: {strategy: {canary: {trafficRouting: *r}}}}\n"
	}
	plain, moved := routed(nginx), ours(nginx)
	for name, c := range map[string][2]string{
		"comments and block scalars": {routed(commented), ours(commented)},
		"keys on both sides": {
			canary("trafficRouting:\n  managedRoutes:\n  - name: x\n\n  " + alb + "\n\n  # Fine.\n  smi: {}\n# Steps.\nsteps: []"),
			canary("trafficRouting:\n  managedRoutes:\n  - name: x\n\n  plugins:\n    @:\n      " +
				alb + "\n\n  # Fine.\n  smi: {}\n# Steps.\nsteps: []"),
		},
		"four spaces":    {canary("trafficRouting:\n    " + alb), canary("trafficRouting:\n    plugins:\n        @:\n            " + alb)},
		"Traefik":        {routed(traefik), ours(traefik)},
		"a flow value":   {routed("nginx: {\n  stableIngress: w\n}"), ours("nginx: {\n  stableIngress: w\n}")},
		"another plugin": {routed(alb + "\nplugins:\n   a/b: {}"), routed("plugins:\n   a/b: {}\n   @:\n     " + alb)},
		"an alias as value": {
			routed("smi: &n {stableIngress: x}\nnginx: *n"),
			routed("smi: &n {stableIngress: x}\nplugins:\n  @:\n    nginx: *n"),
		},
		"a List":           {list(plain), list(moved)},
		"a shared routing": {shared(plain), shared(moved)},
		"other documents":  {around(plain), around(moved)},
		"a patch":          {patch(routed("alb: null\nnginx: {annotationPrefix: x}")), patch(ours("alb: null\nnginx: {annotationPrefix: x}"))},
		"flow": {
			canary("trafficRouting: { smi: {a: \"é}\", b: it's}, " + alb + ", " + nginx + " }"),
			canary("trafficRouting: { smi: {a: \"é}\", b: it's}, plugins: {@: {" + alb + ", " + nginx + "}} }"),
		},
		"flow, other plugin": {
			canary("trafficRouting: {" + alb + ", plugins: {a/b: {}}}"),
			canary("trafficRouting: {plugins: {a/b: {}, @: {" + alb + "}}}"),
		},
		"flow with comments": {
			canary("trafficRouting: {\n  " + alb + ", # it's {\n  " + nginx + ",\n}"),
			canary("trafficRouting: {\n  plugins: {\n    @: {\n      " + alb + ", # it's {\n      " + nginx + "\n    }\n  },\n}"),
		},
	} {
		t.Run(name, func(t *testing.T) {
			inEachLineEnding(c[0], c[1], func(from, to string) {
				wantRewrite(t, from, to, false)
				wantRewrite(t, to, from, true)
			})
		})
	}
}

func TestJSONKeepsItsManner(t *testing.T) {
	const blocks = `"alb":{"ingress":"a","servicePort":80},"istio":{"virtualService":{"name":"v","routes":["\ud83d\ude00\"}\/"]}}`
	for _, unit := range []string{"", "  ", "    ", "\t"} {
		format := func(routing string) string {
			text := `{"kind":"Rollout","spec":{"selector":{},"strategy":{"canary":{"trafficRouting":{"managedRoutes":[],` + routing + `}}}}}`
			if unit != "" {
				indented, _ := json.MarshalIndent(json.RawMessage(text), "", unit)
				text = string(indented)
			}
			return text + "\n"
		}
		from, to := format(blocks), format(`"plugins":{"lanekeeper/router":{`+blocks+`}}`)
		inEachLineEnding(from, to, func(from, to string) {
			wantRewrite(t, from, to, false)
			wantRewrite(t, to, from, true)
		})
		wantRewrite(t, from+from, to+to, false)
		wantRewrite(t, format(blocks+`,"plugins":{}`), to, false)
		wantRewrite(t, format(blocks+`,"plugins":{"a/b":{"c":1}}`), format(`"plugins":{"a/b":{"c":1},"lanekeeper/router":{`+blocks+`}}`), false)
	}
}

func TestGathersBlocksFromAnyLayout(t *testing.T) {
	for name, c := range map[string][2]string{
		"apart": {
			routed(alb + "\nsmi: {}\n# N.\n" + nginx),
			routed("plugins:\n  @:\n    " + alb + "\n    # N.\n    " + nginx + "\nsmi: {}"),
		},
		"apart in flow": {
			canary("trafficRouting: {" + alb + ", smi: {}, " + nginx + "}"),
			canary("trafficRouting: {plugins: {@: {" + alb + ", " + nginx + "}}, smi: {}}"),
		},
		"ours is there": {
			routed("plugins:\n  @:\n    settle: 5s\n  a/b: {}\n" + alb),
			routed("plugins:\n  @:\n    settle: 5s\n    " + alb + "\n  a/b: {}"),
		},
		"ours in flow":  {routed("plugins: {@: {" + nginx + "}}\n" + alb), ours(nginx + "\n" + alb)},
		"a bare value":  {routed(alb + "\nplugins: {a/b: }"), routed("plugins:\n  a/b:\n  @:\n    " + alb)},
		"ours has null": {routed("plugins:\n  @:\n    alb:\n" + alb), ours(alb)},
		"plugins empty": {routed(alb + "\nplugins: {} # None."), routed("plugins: # None.\n  @:\n    " + alb)},
		"plugins null":  {routed("plugins: null\n" + alb), ours(alb)},
		"plugins bare":  {routed("plugins:\n" + alb), ours(alb)},
		"a key twice":   {routed(alb + "\n" + alb), ours(alb + "\n" + alb)},
		"a null router": {routed("istio:\n" + alb), routed("istio:\nplugins:\n  @:\n    " + alb)},
		"a foreign kind": {
			strings.Replace(routed(alb), "argoproj.io", "example.com", 1),
			strings.Replace(routed(alb), "argoproj.io", "example.com", 1),
		},
	} {
		t.Run(name, func(t *testing.T) {
			inEachLineEnding(c[0], c[1], func(from, to string) { wantRewrite(t, from, to, false) })
		})
	}
}

func TestGoingBackConvertsWhatTheBuiltInsCanExpress(t *testing.T) {
	for _, c := range [][2]string{
		{"alb:\n  ingress: a\n  servicePort: \"80\" # http", "alb:\n  ingress: a\n  servicePort: 80 # http"},
		{"alb:\n  ingress: a\n  additionalIngresses:\n  - b\n  - a\n  servicePort: 80", "alb:\n  ingresses: [a, b]\n  servicePort: 80"},
		{"alb: {ingress: a, ingresses: [b], servicePort: 80}", "alb: {ingresses: [a, b], servicePort: 80}"},
		{
			"alb: {ingresses: a, actions: root, servicePort: 80, annotationPrefix: x.io/}",
			"alb: {ingresses: [a], rootService: root, servicePort: 80, annotationPrefix: x.io}",
		},
		{
			"alb:\n  ingress: a\n  servicePort: 80\n  stickinessConfig:\n    enabled: 'false'",
			"alb:\n  ingress: a\n  servicePort: 80\n  stickinessConfig:\n    enabled: false\n    durationSeconds: 0",
		},
		{"traefik: {weightedTraefikServiceNames: [w]}", traefik},
		{"settle: 0s\nnginx: {stableIngress: a, stableIngresses: b}", "nginx: {stableIngresses: [a, b]}"},
		{
			"nginx:\n  stableIngress: a\n  canaryIngressAnnotations:\n    a: true\n    b: 1",
			"nginx:\n  stableIngress: a\n  canaryIngressAnnotations:\n    a: \"true\"\n    b: \"1\"",
		},
		{
			"istio:\n  virtualServices:\n  - name: v.ns.svc.cluster.local\n    routes: main",
			"istio:\n  virtualServices:\n  - name: v.ns\n    routes: [main]",
		},
		{"istio:\n  virtualService: {name: a}\n  virtualServices: [{name: b}]", "istio:\n  virtualServices: [{name: a}, {name: b}]"},
		{
			"istio:\n  virtualService: {name: v}\n  destinationRules:\n  - {name: d, canarySubsetName: c, stableSubsetName: s}",
			"istio:\n  virtualService: {name: v}\n  destinationRule: {canarySubsetName: c, name: d, stableSubsetName: s}",
		},
	} {
		inEachLineEnding(ours(c[0]), routed(c[1]), func(from, to string) { wantRewrite(t, from, to, true) })
	}
	wantRewrite(t, routed("plugins: # P.\n  # Ours.\n  @: # R.\n    "+alb), routed("# P.\n# Ours.\n# R.\n"+alb), true)
	wantRewrite(t, routed("smi: {}\nplugins:\n  @:\n\n    "+alb+"\n    # End."), routed("smi: {}\n\n"+alb+"\n# End."), true)
	wantRewrite(t, routed("alb: ~\nplugins: {@: {"+alb+"}}"), routed(alb), true)
	wantRewrite(t, canary("trafficRouting: {\n  plugins: { # P.\n    @: {"+alb+"} # R.\n  }\n}"),
		canary("trafficRouting: {\n  # P.\n  # R.\n  "+alb+"\n}"), true)
}

func withSteps(text, steps string) string { return text + "      steps: [" + steps + "]\n" }

func header(value string) string {
	return "{setHeaderRoute: {name: h, match: [{headerName: x, headerValue: {" + value + "}}]}}"
}

func TestRefusalsNameTheCauseAndTheRemedy(t *testing.T) {
	const rule = "canarySubsetName: c, stableSubsetName: s}"
	for _, c := range []struct {
		reverse    bool
		text, want string
	}{
		{false, routed(alb + "\nplugins: {@: {" + alb + "}}"), "have a block for alb; combine"},
		{false, routed(alb + "\nplugins: [x]"), `plugins is ["x"]; make it a mapping`},
		{false, routed("<<: {" + alb + "}"), "line 8: an anchor, alias or merge key"},
		{false, canary("x: &r {" + alb + "}\ntrafficRouting: *r"), "an anchor, alias or merge key"},
		{false, routed("alb: &a {ingress: a}\nsmi: *a\nplugins:\n  a/b: {}"), "an anchor, alias or merge key"},
		{false, routed("smi: &p {}\nplugins: *p\n" + alb), "an anchor, alias or merge key"},
		{false, routed(alb + "\nplugins: { # Kept.\n  a/b: {}}"), "write it in plain block style"},
		{true, routed(alb + "\nplugins: {@: {" + alb + "}}"), "have a block for alb; combine"},
		{true, ours("settle: 5s\n" + alb), "no settle; remove it, and use a timed pause"},
		{true, ours("alb: {ingress: a}"), "alb.servicePort is not set"},
		{true, ours("alb: {ingress: a, servicePort: http}"), `alb.servicePort is the name "http"`},
		{true, ours("alb: {ingress: a, servicePort: 80, actions: [a, b]}"), "alb.actions names 2 actions"},
		{true, ours("alb: {ingres: a}"), `unknown key "alb.ingres"`},
		{
			true, ours("istio: {virtualService: {name: v}, destinationRules: [{name: a, " + rule + ", {name: b, " + rule + "]}"),
			"istio.destinationRules makes 2",
		},
		{true, routed("plugins: {@: }"), "names no router"},
		{true, patch(ours("alb: {additionalIngresses: [b]}")), "list them all in ingresses by hand"},
		{true, patch(ours("alb: [a]")), "not of the type"},
		{true, withSteps(ours(nginx), header("exact: a")), "have no setHeaderRoute"},
		{true, withSteps(ours(alb), header("regex: a")), "by prefix or regex"},
		{true, withSteps(ours(alb), "{setMirrorRoute: {name: m}}"), "only Istio has setMirrorRoute"},
		{true, withSteps(ours(nginx), "{experiment: {templates: [{weight: 5}]}}"), "give an experiment no weight"},
		{true, ours(alb) + "        maxTrafficWeight: 1000\n", "only NGINX has maxTrafficWeight"},
		{true, ours(alb) + "      pingPong: {}\n", "needs alb.rootService"},
		{true, ours(nginx) + "      pingPong: {}\n", "have no pingPong"},
		{true, ours(traefik) + "      pingPong: {}\n", "Traefik routers have no pingPong"},
		{true, ours("traefik: {weightedTraefikServiceNames: [a, b]}"), "makes 2 TraefikServices"},
	} {
		_, err := rewrite(c.text, c.reverse)
		if got := fmt.Sprint(err); !strings.HasPrefix(got, "web.yaml: Rollout web") || !strings.Contains(got, c.want) {
			t.Errorf("got %q, want %q, for:\n%s", got, c.want, c.text)
		}
	}
}

// The decoder refuses these keys today. This is for the day that it knows them.
func TestReverseRefusesAKeyWithNoBuiltInCounterpart(t *testing.T) {
	for path, text := range map[string]string{
		"minStableAvailable":           `{"minStableAvailable": "50%", "nginx": {"stableIngress": "a"}}`,
		"traefik.ingressRoute":         `{"traefik": {"ingressRoute": "web"}}`,
		"nginx.cookie":                 `{"nginx": {"stableIngress": "a", "cookie": "lane"}}`,
		"istio.virtualServices[0].tag": `{"istio": {"virtualServices": [{"name": "a", "tag": "b"}]}}`,
	} {
		block, err := resource.Parse([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		var r rollout
		r.builtIn(block)
		want := []string{"the built-in routers have no counterpart of " + path + "; remove it, or keep this Rollout on the plugin"}
		if diff := cmp.Diff(want, r.refusals); diff != "" {
			t.Errorf("refusals of %s (-want +got):\n%s", text, diff)
		}
	}
}

func TestReverseKeepsAPatchDirectiveInsideARouterOnly(t *testing.T) {
	const block = "nginx: {$patch: replace, stableIngress: a}"
	wantRewrite(t, patch(ours(block)), patch(routed(block)), true)

	// Moved up, it would replace all of trafficRouting.
	_, err := rewrite(patch(ours("$patch: replace\n"+nginx)), true)
	if !strings.Contains(fmt.Sprint(err), "no counterpart of $patch") {
		t.Errorf("got %v", err)
	}
}

func TestATemplateIsCalledOne(t *testing.T) {
	for _, lines := range []string{
		"{{- if .Values.alb }}\n" + alb + "\n{{- end }}", "nginx:\n  stableIngress: {{ .Values.name }}",
		"{% if alb %}\n" + alb,
	} {
		if _, err := rewrite(routed(lines), false); !strings.Contains(fmt.Sprint(err), "it is a template") {
			t.Errorf("got %v, for:\n%s", err, lines)
		}
	}
	quoted := `nginx: {stableIngress: "{{ .Values.name }}"}`
	wantRewrite(t, routed(quoted), ours(quoted), false)
	wantRewrite(t, ours(quoted), routed(quoted), true)
}

func TestWarnsOnlyOfWhatApplies(t *testing.T) {
	const istio = "istio: {virtualService: {name: v, routes: [r]}}"
	for _, c := range []struct {
		reverse             bool
		with, without, want string
	}{
		{false, routed(istio), routed(alb), "primary-cluster Secret"},
		{false, routed(alb) + "      dynamicStableScale: true\n", routed(alb), "dynamicStableScale has shrunk"},
		{false, withSteps(routed(alb), header("exact: a")), routed(alb), "starts to work"},
		{false, withSteps(routed(alb), header("exact: q*a")), withSteps(routed(alb), header("exact: a")), "taken literally"},
		{false, withSteps(routed(nginx), header("exact: a")), routed(nginx), "carried out on NGINX"},
		{false, withSteps(routed(istio), "{setMirrorRoute: {name: m}}"), routed(istio), "only the requests of the weighted routes"},
		{false, routed(nginx + "\nmaxTrafficWeight: 10"), routed(nginx + "\nmaxTrafficWeight: 1000"), "more traffic"},
		{false, routed("istio: {destinationRule: {name: d}}"), routed(istio), "both subsets select"},
		{false, routed("istio: {destinationRule: {name: d}}"), routed(istio), "v1.11.0 can crash"},
		{false, routed("istio: {virtualService: {name: v.ns.svc.cluster.local}}"), routed(istio), "namespace svc"},
		{false, routed("nginx: {stableIngres: n}"), routed(nginx), `will refuse this block: unknown key "nginx.stableIngres"`},
		{false, routed("nginx: {}"), patch(routed("nginx: {}")), "will refuse"},
		{false, patch(routed(nginx)), routed(nginx), "migrate its base too"},
		{false, "trafficRouting:\n  " + alb, "trafficRouting:\n  smi: {}", "web.yaml:1: it has a router under trafficRouting; indent"},
		{false, routed(traefik), routed(nginx), "list only the stable Service"},
		{true, ours(traefik), ours(nginx), "needs both Services"},
		{true, ours(alb), ours(nginx), "delete other destinations"},
		{true, ours("istio: {virtualService: {name: v}}"), ours(istio), "no routes of the VirtualService v"},
		{true, withSteps(ours(istio+"\n"+nginx), header("exact: a")), ours(nginx), "ignores header steps"},
		{true, ours(nginx) + "        maxTrafficWeight: 10\n", ours(nginx), "less traffic"},
	} {
		for text, want := range map[string]bool{c.with: true, c.without: false} {
			got, err := rewrite(text, c.reverse)
			if err != nil || strings.Contains(strings.Join(append(got.Warnings, got.HandEdits...), "\n"), c.want) != want {
				t.Errorf("got %v and %q; want %q: %v, for:\n%s", err, got.Warnings, c.want, want, text)
			}
		}
	}
}

// Rewrite checks the objects itself, so this looks for refusals and lost comments.
func TestAnyOrderAndStyleMovesWithAllItsComments(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		flow := random.IntN(2) == 0
		pieces := []string{
			alb, "nginx: {\n  stableIngress: \"n\" # inner\n }", "istio: {virtualService: {name: v}}", "smi: {}",
			"managedRoutes: [{name: 'a, ''b'}]",
			[]string{"plugins: {a/b: {c: d}}", "plugins: {}", "plugins: {@: {}, a/b: 1}", "plugins: ~"}[random.IntN(4)],
		}
		random.Shuffle(len(pieces), func(i, j int) { pieces[i], pieces[j] = pieces[j], pieces[i] })
		var body strings.Builder
		for _, piece := range pieces[:1+random.IntN(len(pieces))] {
			if flow {
				piece += ","
			}
			body.WriteString([]string{"", "\n", "# above\n"}[random.IntN(3)] + piece + []string{"\n", " # beside\n"}[random.IntN(2)])
		}
		lines := body.String()
		if !strings.Contains(lines, "alb") && !strings.Contains(lines, "nginx") {
			continue
		}
		text := routed(lines)
		if flow {
			text = canary("trafficRouting: {\n" + indented(lines, "  ") + "}")
		}
		for _, reverse := range []bool{false, true} {
			got, err := rewrite(text, reverse)
			if err != nil || got.Moved != 1 || strings.Count(string(got.UTF8), "#") != strings.Count(text, "#") {
				t.Fatalf("reverse=%v: got %v\n%s\nfor:\n%s", reverse, err, got.UTF8, text)
			}
			text = string(got.UTF8)
		}
	}
}

func TestTheExamplesGoBackAndReturnUnchanged(t *testing.T) {
	paths, _ := filepath.Glob("../../../examples/*.yaml")
	var moved []string
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		// Some show what only the plugin can do.
		if back, err := rewrite(string(data), true); err == nil && back.Moved > 0 {
			wantRewrite(t, string(back.UTF8), string(data), false)
			moved = append(moved, filepath.Base(path))
		}
	}
	if !slices.Contains(moved, "all-routers.yaml") {
		t.Errorf("only %v went back", moved)
	}
}

func FuzzRewrite(f *testing.F) {
	f.Add(alb+" # a\nplugins: {a/b: {}}\nnginx:\n  stableIngress: |\n    é", false)
	f.Add("{"+alb+", plugins: {@: {"+nginx+"}}, smi: &a {}}", false)
	f.Add("plugins:\n  @:\n    alb:\n      ingress: a\n      ingresses:\n      - b\n      servicePort: '80'", true)
	f.Add("{plugins: {a/b: 1, @: {istio: {virtualServices: [{name: v, routes: r}]}}}}", true)
	f.Add(nginx+"\nplugins:\n  argoproj-labs/gatewayAPI: {httpRoute: w, settle: 1s} # a", false)
	f.Add("{plugins: {@: {settle: 1s, gatewayAPI: {tcpRoutes: {name: 1}}}}}", true)
	f.Fuzz(func(t *testing.T, lines string, reverse bool) {
		first, err := rewrite(routed(lines), reverse)
		if err != nil {
			return
		}
		if second, err := rewrite(string(first.UTF8), reverse); err != nil || second.Moved > 0 {
			t.Errorf("a second run gave %v\n%s", err, second.UTF8)
		}
	})
}

func BenchmarkRewrite(b *testing.B) {
	text := strings.Repeat("---\n"+routed(alb+"\n"+nginx), 1000)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		if _, err := rewrite(text, false); err != nil {
			b.Fatal(err)
		}
	}
}
