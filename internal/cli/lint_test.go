package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/lint"
)

func lintJSON(tb testing.TB, stdin string, args ...string) (report lint.Report, failed bool) {
	tb.Helper()
	out, errs, err := lanekeeper(tb, stdin, append([]string{"lint", "-o", "json"}, args...)...)
	if jsonErr := json.Unmarshal([]byte(out), &report); jsonErr != nil || errs != "" {
		tb.Fatalf("got %v:\n%s%s", jsonErr, out, errs)
	}
	return report, err != nil
}

// edited replaces the first of each text with the one after it.
func edited(tb testing.TB, text string, pairs ...string) string {
	tb.Helper()
	for pair := range slices.Chunk(pairs, 2) {
		if !strings.Contains(text, pair[0]) {
			tb.Fatalf("the manifest lacks %q", pair[0])
		}
		text = strings.Replace(text, pair[0], pair[1], 1)
	}
	return text
}

// expectFinding checks that one finding reads like "error [id] message", on a line that has some text.
func expectFinding(t *testing.T, input, pattern, onLine string, args ...string) {
	t.Helper()
	report, failed := lintJSON(t, input, append(args, "-f", "-")...)
	lines := strings.Split(input, "\n")
	if failed != (report.Errors > 0) || !slices.ContainsFunc(report.Findings, func(f lint.Finding) bool {
		text := fmt.Sprintf("%s [%s] %s; %s", f.Severity, f.Check, f.Message, f.Remedy)
		id, rest, _ := strings.Cut(pattern, "]")
		return strings.HasPrefix(text, id+"]") && regexp.MustCompile(rest).MatchString(text) &&
			strings.Contains(lines[f.Line-1], onLine) && f.Remedy != ""
	}) {
		t.Errorf("want %q at %q, got failed=%v and %+v", pattern, onLine, failed, report.Findings)
	}
}

func TestLintPassesEveryExampleWhenStrict(t *testing.T) {
	paths, _ := filepath.Glob("../../examples/*.yaml")
	for _, path := range paths {
		if out, errs, err := lanekeeper(t, "", "lint", "--strict", path); err != nil || out+errs != "Checked 1 Rollout: 0 errors, 0 warnings.\n" {
			t.Errorf("%s: %v\n%s%s", path, err, out, errs)
		}
	}
}

func TestLintFindsTypicalMistakesAtTheirLines(t *testing.T) {
	const (
		invalid = "error [invalid-rollout] "
		unknown = "error [unknown-field] "
		badKey  = "error [invalid-config] "
		missing = "error [missing-object] "
		refused = "error [cannot-route] "
		inGit   = "warning [canary-in-manifest] "
		second  = "- setWeight: 60"
	)
	routing := "      trafficRouting:\n"
	managed := routing + "        managedRoutes: [{name: beta}]\n"
	header := func(value string) string {
		return "- setHeaderRoute: {name: beta, match: [{headerName: X-Beta, headerValue: {" + value + "}}]}"
	}
	for _, c := range []struct {
		edits        []string
		want, onLine string
	}{
		{[]string{"stableIngress:", "stableIngres:"}, badKey + "nearest known key", "stableIngres:"},
		{[]string{"servicePort: 80", "servicePort: [80]"}, badKey + "", "lanekeeper/router"},
		{[]string{routing, routing + "        nginx: {stableIngress: office}\n"}, badKey + ".*both a built-in", "lanekeeper/router"},
		{[]string{"lanekeeper/router:", "lanekeeper/route:"}, "warning [plugin-name-typo]", "lanekeeper/route:"},
		{[]string{"        plugins:\n", ""}, unknown + ".*under spec.strategy.canary.trafficRouting.plugins", "lanekeeper/router"},
		{[]string{"trafficRouting:", "trafficrouting:"}, unknown + ".*nearest known field, trafficRouting", "trafficrouting"},
		{[]string{"canaryService:", "canaryServce:"}, unknown + ".*canaryService", "canaryServce"},
		{[]string{routing, "      managedRoutes: []\n" + routing}, unknown + ".*move it to .*trafficRouting", "managedRoutes"},
		{[]string{"      steps:", "    steps:"}, unknown + ".*move it to spec.strategy.canary$", "steps:"},
		{[]string{"pause: {}", "pause: {durtion: 5m}"}, unknown + ".*duration", "durtion"},
		{[]string{second, "- setWieght: 60"}, unknown + ".*setWeight", "setWieght"},
		{[]string{second, "- setWeight: 160"}, invalid + "step 2 has weight 160", "160"},
		{[]string{second, "- setWeight: 60%"}, invalid + ".*no percent sign", "60%"},
		{[]string{"20\n      - pause", "20\n        pause"}, invalid + "step 0 has more than one", "setWeight: 20"},
		{[]string{"pause: {}", "pause: {duration: 1d}"}, invalid + `step 1 pauses for "1d"`, "1d"},
		{[]string{"pause: {}", "pause:"}, invalid + ".*pause: {}", "pause:"},
		{[]string{"canaryService: web-canary", "canaryService: web-stable"}, invalid + ".*are both", "canaryService"},
		{[]string{routing, "      dynamicStableScale: true\n      scaleDownDelaySeconds: 9\n" + routing}, invalid, "scaleDownDelay"},
		{[]string{"matchLabels:\n      app: web", "matchLabels:\n      app: wbe"}, invalid + ".*app=wbe", "selector:"},
		{[]string{second, header("exact: a")}, invalid + ".*managedRoutes", "setHeaderRoute"},
		{[]string{routing, managed, second, header("exact: a, prefix: b")}, invalid + ".*exactly one", "setHeaderRoute"},
		{[]string{routing, managed, second, header("regex: '('")}, refused, ""},
		{[]string{routing, managed, second, "- setMirrorRoute: {name: beta, match: [{path: {prefix: /}}]}"}, "warning [partly-routed]", "Mirror"},
		{[]string{"selector:\n    app: web", "selector:\n    app: wbe"}, "error [service-selects-no-pod]", "apiVersion: v1"},
		{[]string{"canaryService: web-canary", "canaryService: canary"}, missing + ".*--ignore-missing", "canaryService"},
		{[]string{"ingress: public", "ingress: pubilc"}, missing + "Ingress default/pubilc", "pubilc"},
		{[]string{"routes: [main]", "routes: [man]"}, refused + `.*no http route "man"`, "networking.istio.io"},
		{[]string{"name: use-annotation", "number: 80"}, refused + ".*use-annotation", "networking.k8s.io"},
		{[]string{"weight: 100", "weight: 90", "weight: 0", "weight: 10"}, inGit + ".*web-canary 10", "networking.istio.io"},
		{[]string{"selector:\n", "selector:\n    rollouts-pod-template-hash: abc\n"}, inGit + ".*one revision", "apiVersion: v1"},
		{[]string{"name: office", "name: public"}, "error [duplicate-object]", "networking.k8s.io"},
		{[]string{"  replicas: 5", "\treplicas: 5"}, "error [unreadable-file]", ""},
		{[]string{"  replicas: 5", "  {{- if .Values.replicas }}"}, "error [not-rendered]", "{{"},
	} {
		expectFinding(t, edited(t, example(t, "all-routers.yaml"), c.edits...), c.want, c.onLine)
	}
}

func TestLintGoesOnAfterAFailureAndPrintsOnlyFindings(t *testing.T) {
	in := func(namespace, text string) string {
		return strings.ReplaceAll(text, "\nmetadata:\n", "\nmetadata:\n  namespace: "+namespace+"\n")
	}
	t.Chdir(migrateDir(t, map[string]string{
		"a.yaml": in("a", edited(t, example(t, "nginx.yaml"), "setWeight: 60", "setWeight: 600")),
		"b.yaml": "trafficRouting: [\n",
		"c.yaml": in("c", example(t, "nginx.yaml")),
		"d.yaml": "{apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: plain}, spec: {replicas: many}}",
	}))
	out, errs, err := lanekeeper(t, "", "lint", "-f", ".")
	want := regexp.MustCompile(`^a.yaml:\d+: error: Rollout a/web: step 2 has weight 600; give a weight from 0 to 100 \[invalid-rollout\]
b.yaml:\d: error: .* \[unreadable-file\]
Checked 2 Rollouts: 2 errors, 0 warnings. Skipped 1 Rollout without Lanekeeper.
$`)
	if err == nil || errs != "" || !want.MatchString(out) {
		t.Errorf("got %v\n%s%s", err, out, errs)
	}
}

func TestLintFailsOnlyOnErrorsUnlessStrict(t *testing.T) {
	warned := edited(t, example(t, "istio.yaml"), "weight: 0", "weight: 5")
	silenced := edited(t, warned, "            istio:", "            ignoreChecks: [canary-in-manifest]\n            istio:")
	_, alone, _ := strings.Cut(example(t, "all-routers.yaml"), "number: 80\n---\n")
	selecting := edited(t, alone, "            alb:", "            gatewayAPI: {httpRouteSelector: {matchLabels: {a: b}}}\n            alb:")
	delegate := edited(t, example(t, "istio.yaml"), "  hosts:\n  - web\n", "")
	for _, c := range []struct {
		input, flag string
		fails       bool
	}{
		{"", "", true},
		{"# helm printed only this\n---\nreplicas: 1", "", true},
		{"kind: ConfigMap", "--strict", false},
		{warned, "", false},
		{warned, "--strict", true},
		{silenced, "--strict", false},
		{alone, "", true},
		{alone, "--strict --ignore-missing", false},
		{selecting, "--strict --ignore-missing", false},
		{delegate, "--strict", true},
		{delegate, "--strict --ignore-missing", false},
		{edited(t, alone, "setWeight: 60", "setWeight: 600"), "--ignore-missing", true},
	} {
		if report, failed := lintJSON(t, c.input, strings.Fields("-f - "+c.flag)...); failed != c.fails {
			t.Errorf("with %q, want failure %v, got %+v", c.flag, c.fails, report)
		}
	}
}

func TestLintChecksRolloutsAgainstEachOther(t *testing.T) {
	twice := func(file string) string {
		text := example(t, file)
		second := text[strings.LastIndex(text, "---"):]
		return text + edited(t, second, "metadata:\n  name: web", "metadata:\n  name: cart")
	}
	expectFinding(t, twice("nginx.yaml"),
		"error [claimed-twice] Service default/web-stable is also named by Rollout default/web", "stableService")
	expectFinding(t, twice("istio.yaml"), "error [claimed-twice] .*claimed by Rollout default/web", "networking.istio.io")

	// Each has a rule in one HTTPRoute, and a header step that adds another. A route takes 16.
	onOneRoute := func(rollouts int) string {
		var text, rules strings.Builder
		for i := range rollouts {
			name := strings.NewReplacer("APP", fmt.Sprint("app", i))
			rules.WriteString(name.Replace(`{matches: [{path: {type: PathPrefix, value: /APP}}],
  backendRefs: [{name: APP-stable, port: 80, weight: 100}, {name: APP-canary, port: 80, weight: 0}]},`))
			text.WriteString(name.Replace(`{apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: APP}, spec: {strategy: {canary: {
  stableService: APP-stable, canaryService: APP-canary,
  steps: [{setWeight: 20}, {setHeaderRoute: {name: APP, match: [{headerName: X-Beta, headerValue: {exact: "yes"}}]}}],
  trafficRouting: {managedRoutes: [{name: APP}], plugins: {lanekeeper/router: {gatewayAPI: {httpRoute: shared}}}}}}}}` + "\n---\n"))
		}
		return text.String() + `{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: shared},
  spec: {parentRefs: [{name: public}], rules: [` + rules.String() + `]}}`
	}
	if report, failed := lintJSON(t, onOneRoute(8), "-f", "-", "--strict", "--ignore-missing"); failed {
		t.Errorf("8 Rollouts fit, and got %+v", report)
	}
	expectFinding(t, onOneRoute(9), "warning [shared-limit] .*16.*at the same time", "HTTPRoute", "--ignore-missing")
}

func TestLintKeepsUsersTextAsTextInEveryFormat(t *testing.T) {
	const hostile = "a|b`c\\|d\n::error::%0A[x](y){0}<b>\x1b[2J"
	input := edited(t, example(t, "nginx.yaml"), "stableIngress: web", "stableIngress: web\n            "+fmt.Sprintf("%q: 1", hostile),
		"kind: Rollout\nmetadata:\n  name: web", fmt.Sprintf("kind: Rollout\nmetadata:\n  name: %q", hostile))
	t.Chdir(migrateDir(t, map[string]string{"a:b, 100%.yaml": input}))
	for output, want := range map[string]string{
		"text":   `^a:b, 100%.yaml:\d+: error: Rollout default/a\|b.c\\\|d\\n::error::.*\nChecked 1 Rollout: 1 error, 0 warnings.\n$`,
		"github": `^::error file=a%3Ab%2C 100%25.yaml,line=\d+,title=invalid-config::Rollout .*d\\n::error::%250A.*\nChecked .*\n$`,
		"markdown": `^\| Severity .*\n.*\n\| error \| . a:b, 100%.yaml:\d+ . \| ` + "`` default/a" + `\\\|b.c\\\\x7cd.* ` +
			"``" + ` \| invalid-config \|.*\n\nChecked .*\n$`,
		"sarif": `(?s)"level": "error".*"uri": "./a:b,%20100%25.yaml".*\\\\\[x\\\\\]\(y\)\{\{0\}\}.*"ruleId": "invalid-config"`,
	} {
		out, errs, err := lanekeeper(t, "", "lint", "-f", ".", "-o", output)
		if err == nil || errs != "" || strings.Contains(out, "\x1b") || !regexp.MustCompile(want).MatchString(out) {
			t.Errorf("-o %s gave %v\n%s%s", output, err, out, errs)
		}
	}
	if report, _ := lintJSON(t, "", "-f", "."); report.Findings[0].Rollout != "default/"+hostile {
		t.Errorf("-o json gave %+v", report)
	}
	for _, output := range []string{"json", "sarif"} {
		if out, _, err := lanekeeper(t, "", "lint", "-f", "absent.yaml", "-o", output); err == nil || !json.Valid([]byte(out)) {
			t.Errorf("with no such file, -o %s gave %v\n%s", output, err, out)
		}
	}
}

func TestLintSaysWhatItDidNotCheck(t *testing.T) {
	expectFinding(t, "", "error [empty-input] it holds no Kubernetes object", "")
	inShop := edited(t, example(t, "gateway-api.yaml"), "httpRoute: web", "httpRoute: web\n              namespace: shop")
	expectFinding(t, inShop, "error [missing-object] HTTPRoute shop/web.*give -n shop", "httpRoute", "--ignore-missing")
	if report, failed := lintJSON(t, inShop, "-f", "-", "-n", "shop", "--strict"); failed {
		t.Errorf("with -n shop, got %+v", report)
	}

	t.Setenv("PATH", t.TempDir())
	t.Chdir(migrateDir(t, map[string]string{"Chart.yaml": "name: web", "prod.yaml": "steps: [{setWeight: 20}]"}))
	out, _, err := lanekeeper(t, "", "lint", "-f", ".")
	want := regexp.MustCompile(`^Chart.yaml:1: error: .*helm is not on PATH.*install Helm.* \[not-rendered\]\n` +
		`prod.yaml:1: error: .*--values.* \[not-rendered\]`)
	if err == nil || !want.MatchString(out) {
		t.Errorf("got %v\n%s", err, out)
	}
	for want, args := range map[string][]string{
		"quote the patterns": {"--values", "Chart.yaml", "prod.yaml"},
		"--exclude is":       {"--exclude", "["},
	} {
		if _, _, err := lanekeeper(t, "", append([]string{"lint", "-f", "."}, args...)...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v", args, err)
		}
	}
}

func TestLintNamesTheApplicationAndWhatItPassedOverInEveryFormat(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	t.Chdir(migrateDir(t, map[string]string{
		"web.yaml": edited(t, example(t, "nginx.yaml"), "setWeight: 60", "setWeight: 600"),
		"apps.yaml": `{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: web, namespace: argocd},
  spec: {source: {path: ., directory: {include: web.yaml}}, destination: {name: prod, namespace: shop}}}
---
{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: cache}, spec: {source: {chart: redis}}}`,
	}))
	for output := range lintFormats {
		out, _, err := lanekeeper(t, "", "lint", "-f", ".", "-o", output)
		for _, want := range []string{"web.yaml", "shop/web", "Application argocd/web", "prod", "apps.yaml", "the chart redis is not"} {
			if err == nil || !strings.Contains(out, want) {
				t.Errorf("-o %s gave %v, and lacks %q:\n%s", output, err, want, out)
			}
		}
	}
	out, _, err := lanekeeper(t, "", "lint", "-f", ".", "--strict", "--exclude", "Application/web", "--exclude", "w*.yaml")
	if err != nil || !strings.HasSuffix(out, "0 warnings. Passed over 1 source with no sign of a Rollout.\n") {
		t.Errorf("a third party's chart gave %v\n%s", err, out)
	}
}

// BenchmarkLint checks a directory of 1,000 Rollouts in 40 namespaces, a file for each.
func BenchmarkLint(b *testing.B) {
	for name, files := range map[string][]string{
		"one-router":    {"alb.yaml", "istio.yaml", "nginx.yaml", "gateway-api.yaml"},
		"three-routers": {"all-routers.yaml"},
	} {
		dir := b.TempDir()
		for i := range 1000 {
			own := func(word string) string { return fmt.Sprint(word, i) }
			text := strings.NewReplacer("\nmetadata:\n", fmt.Sprintf("\nmetadata:\n  namespace: team%d\n", i%40),
				"web", own("web"), "www", own("www"), "public", own("public"), "office", own("office"), "mesh", own("mesh"),
			).Replace(example(b, files[i%len(files)]))
			if err := os.WriteFile(filepath.Join(dir, fmt.Sprint(i, ".yaml")), []byte(text), 0o600); err != nil {
				b.Fatal(err)
			}
		}
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if out, _, _ := lanekeeper(b, "", "lint", "-f", dir); out != "Checked 1000 Rollouts: 0 errors, 0 warnings.\n" {
					b.Fatalf("%.2000s", out)
				}
			}
		})
	}
}

func TestLintFindsWhatSessionAffinityCannotDo(t *testing.T) {
	const (
		rule = "  - backendRefs:\n"
		both = "backendRefs: [{name: web-stable, port: 80}, {name: web-canary, port: 80, weight: 0}]"
		key  = "            sessionAffinity: {cookieName: lane}\n"
	)
	app := example(t, "session-affinity.yaml")
	var more strings.Builder
	for i := range 4 {
		fmt.Fprintf(&more, "  - {matches: [{path: {value: /%d}}], %s}\n", i, both)
	}
	expectFinding(t, edited(t, app, rule, more.String()+rule),
		"error [cannot-route] HTTPRoute default/web: sessionAffinity needs 20 rules.*drawn again", "apiVersion: gateway")
	expectFinding(t, edited(t, app, "cookieName: lane", "cookieName: my lane"),
		`error [invalid-config] .*cookieName is "my lane"`, "lanekeeper/router")
	expectFinding(t, edited(t, app, "sameSite: Lax", "sameSite: None"), "error [invalid-config] .*set secure: true", "lanekeeper/router")
	expectFinding(t, edited(t, app, rule, "  - matches: [{headers: [{name: Cookie, value: a=b}]}]\n    backendRefs:\n"),
		"error [cannot-route] .*rule 1 has a condition on the Cookie header", "apiVersion: gateway")
	expectFinding(t, edited(t, app, "httpRoute:", "grpcRoute:", "kind: HTTPRoute", "kind: GRPCRoute"),
		"error [cannot-route] .*none of its routes can match a cookie", "setWeight: 20")
	expectFinding(t, edited(t, example(t, "nginx.yaml"), "            nginx:", key+"            nginx:"),
		"error [invalid-config] .*sessionAffinity does not work on nginx.*affinity", "lanekeeper/router")
	expectFinding(t, edited(t, example(t, "alb.yaml"), "            alb:", key+"            alb:"),
		"error [invalid-config] .*sessionAffinity does not work on alb.*stickinessConfig", "lanekeeper/router")
}

func TestLintFindsTwoRolloutsOnOneHostWithOneCookie(t *testing.T) {
	web := example(t, "session-affinity.yaml")
	cart := strings.NewReplacer("web.example.com", "web.example.com", "web", "cart",
		"  - backendRefs:\n", "  - matches: [{path: {value: /cart}}]\n    backendRefs:\n").Replace(web)
	expectFinding(t, web+"---\n"+cart,
		"warning [gateway-affinity-cookie-lost] .*HTTPRoute default/cart of the same host sets the cookie lane too", "apiVersion: gateway")
	if report, _ := lintJSON(t, web+"---\n"+edited(t, cart, "cookieName: lane", "cookieName: cart"), "-f", "-"); len(report.Findings) > 0 {
		t.Errorf("with two cookies, got %+v", report.Findings)
	}
}
