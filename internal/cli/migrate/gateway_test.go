package migrate

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

const other = "argoproj-labs/gatewayAPI"

// under puts lines below a key.
func under(key, lines string) string {
	return key + ":\n" + indented(strings.TrimPrefix(lines, "\n"), "  ")
}

func theirs(lines string) string     { return routed(under("plugins", under(other, lines))) }
func ourGateway(lines string) string { return ours(under("gatewayAPI", lines)) }

func TestGatewayBlockMovesOverAndBackByteForByte(t *testing.T) {
	const routes = `
# The shop's own routes.
httpRoutes:
  - name: web # public
    useHeaderRoutes: true

  - name: "internal"
grpcRouteSelector:
  matchLabels:
    app: web
  matchExpressions:
  - {key: tier, operator: In, values: [edge]}
namespace: default   # where the routes are
# configMap: old
inProgressLabelValue: 'true'`
	for name, c := range map[string][2]string{
		"comments and lists": {theirs(routes), ourGateway(routes)},
		"comments at the key": {
			routed("managedRoutes:\n- name: beta\nplugins:\n  # Envoy.\n  " + other + ": # v0.15\n    httpRoute: web\n\n# End."),
			routed("managedRoutes:\n- name: beta\nplugins:\n  @:\n    # Envoy.\n    gatewayAPI: # v0.15\n      httpRoute: web\n\n# End."),
		},
		"a key in quotes": {
			routed("plugins:\n  \"" + other + "\":\n    httpRoute: web"),
			routed("plugins:\n  \"@\":\n    \"gatewayAPI\":\n      httpRoute: web"),
		},
		"four spaces": {
			canary("trafficRouting:\n    plugins:\n        " + other + ":\n            tcpRoute: db"),
			canary("trafficRouting:\n    plugins:\n        @:\n            gatewayAPI:\n                tcpRoute: db"),
		},
		"a flow value": {routed("plugins:\n  " + other + ": {httpRoute: web} # W."), ours("gatewayAPI: {httpRoute: web} # W.")},
		"flow": {
			routed("plugins: {a/b: {}, " + other + ": {httpRoute: web}}"),
			routed("plugins: {a/b: {}, @: {gatewayAPI: {httpRoute: web}}}"),
		},
		"between other plugins": {
			routed("plugins:\n  a/b: {}\n  " + other + ":\n    tlsRoute: db\n  c/d: {}"),
			routed("plugins:\n  a/b: {}\n  @:\n    gatewayAPI:\n      tlsRoute: db\n  c/d: {}"),
		},
		"beside a built-in router": {
			routed(nginx + "\nplugins:\n  " + other + ":\n    httpRoute: web"),
			ours("gatewayAPI:\n  httpRoute: web\n" + nginx),
		},
		"settings": {
			theirs("httpRoute: web\n# Slow proxies.\nsettle: 5s\nminStableAvailable: 80% # most"),
			ours("gatewayAPI:\n  httpRoute: web\n# Slow proxies.\nsettle: 5s\nminStableAvailable: 80% # most"),
		},
		"settings that are a list and a mapping": {
			theirs("httpRoute: web\nignoreChecks: [gateway-no-parent]\nsessionAffinity:\n  cookieName: lane"),
			ours("gatewayAPI:\n  httpRoute: web\nignoreChecks: [gateway-no-parent]\nsessionAffinity:\n  cookieName: lane"),
		},
		"settings in flow": {
			routed("plugins: {" + other + ": {httpRoute: web, settle: 5s}}"),
			routed("plugins: {@: {gatewayAPI: {httpRoute: web}, settle: 5s}}"),
		},
		"keys that only Lanekeeper reads": {
			theirs("httpRoutes: [{name: web, ruleName: api}]\nverificationTimeout: 1m"),
			ourGateway("httpRoutes: [{name: web, ruleName: api}]\nverificationTimeout: 1m"),
		},
		"an alias as value": {
			routed("smi: &g {httpRoute: web}\nplugins:\n  " + other + ": *g"),
			routed("smi: &g {httpRoute: web}\nplugins:\n  @:\n    gatewayAPI: *g"),
		},
		"a patch":              {patch(theirs("namespace: edge")), patch(ourGateway("namespace: edge"))},
		"a patch that deletes": {patch(routed("plugins:\n  " + other + ": null")), patch(ours("gatewayAPI: null"))},
	} {
		t.Run(name, func(t *testing.T) {
			inEachLineEnding(c[0], c[1], func(from, to string) {
				wantRewrite(t, from, to, false)
				wantRewrite(t, to, from, true)
			})
		})
	}
}

func TestGatewayBlockJoinsOurs(t *testing.T) {
	const block = "\n  " + other + ":\n    httpRoute: web"
	joined := ours(nginx + "\ngatewayAPI:\n  httpRoute: web")
	for _, c := range [][2]string{
		{routed("plugins:\n  @:\n    " + nginx + block), joined},
		{routed("plugins:" + block + "\n  @: {" + nginx + "}"), joined},
		{routed("plugins:\n  @:\n    gatewayAPI:\n    " + nginx + block), joined},
		{routed("plugins:\n  @:\n    gatewayAPI:" + block), ourGateway("httpRoute: web")},
		{routed("plugins:\n  " + other + ": {httpRoute: web, settle: 5s}"), ours("gatewayAPI:\n  httpRoute: web\nsettle: 5s")},
		{patch(theirs("settle: 5s")), patch(ours("settle: 5s"))},
	} {
		inEachLineEnding(c[0], c[1], func(from, to string) { wantRewrite(t, from, to, false) })
	}
}

func TestGatewayBlockGoesBackInTheTypesOfTheOtherPlugin(t *testing.T) {
	for _, c := range [][2]string{
		{ourGateway("httpRoutes:\n- name: web\n  useHeaderRoutes: 'true' # yes"),
			theirs("httpRoutes:\n- name: web\n  useHeaderRoutes: true # yes")},
		{ourGateway("tcpRoutes: {name: db}\ninProgressLabelValue: true"), theirs("tcpRoutes: [{name: db}]\ninProgressLabelValue: \"true\"")},
		{ourGateway("httpRouteSelector:\n  matchLabels:\n    v: 2"), theirs("httpRouteSelector:\n  matchLabels:\n    v: \"2\"")},
		{routed("plugins:\n  @: {gatewayAPI: {httpRoute: web}}"), routed("plugins:\n  " + other + ": {httpRoute: web}")},
		{ours("gatewayAPI:\n" + nginx), routed(nginx)},
	} {
		inEachLineEnding(c[0], c[1], func(from, to string) { wantRewrite(t, from, to, true) })
	}
}

func TestGatewayRefusals(t *testing.T) {
	const block = "{httpRoute: web}"
	both := routed("plugins: {" + other + ": " + block + ", @: {gatewayAPI: " + block + "}}")
	for _, c := range []struct {
		reverse    bool
		text, want string
	}{
		{false, both, "are set; combine the two by hand"},
		{true, both, "are set; combine the two by hand"},
		{false, routed("plugins: {" + other + ": {httpRoute: web, settle: 1s}, @: {settle: 2s}}"), "have settle; remove one"},
		{false, routed("smi: &p {" + other + ": " + block + "}\nplugins: *p"), "an anchor, alias or merge key"},
		{false, routed("smi: &g {httpRoute: web, settle: 1s}\nplugins: {" + other + ": *g}"), "an anchor, alias or merge key"},
		{true, routed("smi: &o {gatewayAPI: " + block + "}\nplugins: {@: *o}"), "an anchor, alias or merge key"},
		{true, ours("gatewayAPI: " + block + "\nsettle: 5s\n" + nginx), "the built-ins have no settle"},
		{true, ourGateway("httpRout: web"), `unknown key "gatewayAPI.httpRout"`},
		{true, routed("plugins:\n  @: { # Kept.\n    gatewayAPI: " + block + "}"), "write it in plain block style"},
	} {
		_, err := rewrite(c.text, c.reverse)
		if got := fmt.Sprint(err); !strings.HasPrefix(got, "web.yaml: Rollout web") || !strings.Contains(got, c.want) {
			t.Errorf("got %q, want %q, for:\n%s", got, c.want, c.text)
		}
	}
}

func TestGatewayWarnsOnlyOfWhatApplies(t *testing.T) {
	const route, mirror = "httpRoute: web", "{setMirrorRoute: {name: m}}"
	const experiment, remove = "{experiment: {templates: [{weight: 5}]}}", "{setHeaderRoute: {name: h}}"
	over, back := theirs(route), ourGateway(route)
	for _, c := range []struct {
		reverse             bool
		with, without, want string
	}{
		{false, over, routed(nginx), "deploy/kustomize/gateway-api"},
		{false, withSteps(over, mirror), over, "ignored mirror steps"},
		{false, withSteps(over, header("regex: a")), withSteps(over, header("exact: a")), "the whole value"},
		{false, withSteps(over, experiment), over, "every weighted rule"},
		{false, theirs("httproute: web"), over, `will refuse this block: unknown key "gatewayAPI.httproute"`},
		{true, back, ours(nginx), "the right to update routes"},
		{true, ourGateway(route + "\nhttpRouteRuleName: api"), back, "ignores httpRouteRuleName"},
		{true, ourGateway("grpcRoutes: [{name: a, ruleName: b}]"), ourGateway("grpcRoutes: [{name: a}]"), "ruleName in grpcRoutes"},
		{true, ourGateway(route + "\ndisableVerification: true"), back, "ignores disableVerification"},
		{true, ourGateway(route + "\nverificationTimeout: 5s"), back, "ignores verificationTimeout"},
		{true, ours("settle: 5s\ngatewayAPI: {" + route + "}"), back, "ignores settle"},
		{true, ours("minStableAvailable: 1\ngatewayAPI: {" + route + "}"), back, "ignores minStableAvailable"},
		{true, ours("sessionAffinity: {cookieName: a}\ngatewayAPI: {" + route + "}"), back, "ignores sessionAffinity"},
		{true, withSteps(back, mirror), back, "ignores mirror steps"},
		{true, back + "        maxTrafficWeight: 1000\n", back, "out of 100, not 1000"},
		{true, back + "      pingPong: {}\n", back, "ignores pingPong"},
		{true, withSteps(back, experiment), back, "only in the first rule"},
		{true, withSteps(back, remove+", {setHeaderRoute: {name: g, match: []}}"), withSteps(back, remove), "removes them all"},
		{true, ours(nginx + "\ngatewayAPI: {" + route + "}"), back, "one after another"},
	} {
		for text, want := range map[string]bool{c.with: true, c.without: false} {
			got, err := rewrite(text, c.reverse)
			if err != nil || strings.Contains(strings.Join(append(got.Warnings, got.HandEdits...), "\n"), c.want) != want {
				t.Errorf("got %v and %q; want %q: %v, for:\n%s", err, append(got.Warnings, got.HandEdits...), c.want, want, text)
			}
		}
	}
}

// Rewrite checks the objects itself, so this looks for refusals and lost comments.
func TestGatewayBlockInAnyOrderMovesWithAllItsComments(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	// mix keeps the first piece and some of the others, in any order and with comments.
	mix := func(pieces ...string) string {
		pieces = pieces[:1+random.IntN(len(pieces))]
		random.Shuffle(len(pieces), func(i, j int) { pieces[i], pieces[j] = pieces[j], pieces[i] })
		for i, piece := range pieces {
			line, rest, _ := strings.Cut(piece, "\n")
			line = []string{"", "\n", "# above\n"}[random.IntN(3)] + line + []string{"", " # beside"}[random.IntN(2)]
			pieces[i] = strings.TrimSuffix(line+"\n"+rest, "\n")
		}
		return strings.Join(pieces, "\n")
	}
	for i := range 300 {
		keys := []string{"httpRoute: web", "settle: 0s", "tcpRoutes:\n- name: db", "namespace: edge"}
		plugins := mix(under(other, mix(keys...)), "a/b: {}", []string{"@: {}", "@:\n  " + alb}[i%2])
		text := routed(mix(under("plugins", plugins), "smi: {}", nginx))
		for _, reverse := range []bool{false, true} {
			got, err := rewrite(text, reverse)
			// The way back drops a settle of 0 beside built-in routers, with the comment on its line.
			lost := strings.Count(text, "#") - strings.Count(string(got.UTF8), "#")
			dropped := strings.Count(text, "settle: 0s #") - strings.Count(string(got.UTF8), "settle: 0s #")
			if err != nil || got.Moved != 1 || lost != dropped {
				t.Fatalf("reverse=%v: got %v\n%s\nfor:\n%s", reverse, err, got.UTF8, text)
			}
			text = string(got.UTF8)
		}
	}
}
