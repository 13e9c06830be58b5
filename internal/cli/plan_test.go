package cli

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

// lanekeeper runs a command line with no cluster in reach.
func lanekeeper(tb testing.TB, stdin string, args ...string) (stdout, stderr string, err error) {
	tb.Helper()
	tb.Setenv("KUBECONFIG", filepath.Join(tb.TempDir(), "none"))
	tb.Setenv("KUBERNETES_SERVICE_HOST", "")
	var out, errs bytes.Buffer
	cmd := New()
	cmd.SetArgs(append([]string{}, args...))
	cmd.SetIn(strings.NewReader(stdin))
	cmd.SetOut(&out)
	cmd.SetErr(&errs)
	err = cmd.ExecuteContext(tb.Context())
	return out.String(), errs.String(), err
}

func example(tb testing.TB, name string) string {
	tb.Helper()
	text, err := os.ReadFile(filepath.Join("..", "..", "examples", name))
	if err != nil {
		tb.Fatal(err)
	}
	return string(text)
}

func TestRunByHandItPrintsHelp(t *testing.T) {
	if out, _, err := lanekeeper(t, ""); err != nil || !strings.Contains(out, "Available Commands") {
		t.Errorf("got %q and %v", out, err)
	}
}

func TestAFlagComesFromItsVariableUnlessItIsGiven(t *testing.T) {
	t.Setenv("LANEKEEPER_WEIGHT", "30")
	for want, args := range map[string][]string{"weight 30\n": nil, "weight 40\n": {"--weight=40"}} {
		out, _, err := lanekeeper(t, example(t, "nginx.yaml"), append([]string{"plan", "-f", "-"}, args...)...)
		if err != nil || !strings.Contains(out, want) {
			t.Errorf("got %q and %v, want %q", out, err, want)
		}
	}
}

func TestEveryExamplePlansWithoutAWarning(t *testing.T) {
	paths, _ := filepath.Glob("../../examples/*.yaml")
	for _, path := range paths {
		if out, errs, err := lanekeeper(t, "", "plan", "-f", path); err != nil || errs != "" || !strings.Contains(out, "\npromoted") {
			t.Errorf("%s: %v\n%s", path, err, errs)
		}
	}
}

func TestPlanShowsEachStepAsADiffWithItsSplit(t *testing.T) {
	out, _, _ := lanekeeper(t, example(t, "all-routers.yaml"), "plan", "-f", "-", "-n", "shop")
	for _, want := range []string{
		"at rest\n", "Ingress shop/web-office-canary (new)\n", "step 1: pause (no change)\nstep 2: setWeight 60\n",
		"~ spec.http[main].route[web-canary].weight: 20 -> 60\n    = http route main: web-stable 40, web-canary 60\n",
		"actions.web-stable].ForwardConfig.TargetGroups[web-canary:80].Weight: 100 -> 0\n",
	} {
		if !strings.Contains(out, want) || strings.Contains(out, "\x1b") || strings.Contains(out, "lanekeeper") {
			t.Fatalf("want %q, with no colour and no record, in:\n%s", want, out)
		}
	}
}

func TestPlanPrintsOneStateAsAList(t *testing.T) {
	// Only the Rollout has a namespace, as in Helm's output.
	input := strings.Replace(example(t, "all-routers.yaml"), "kind: Rollout\nmetadata:\n", "kind: Rollout\nmetadata:\n  namespace: shop\n", 1)
	for flag, want := range map[string]int64{"--step=3": 60, "--weight=7": 7} {
		out, errs, err := lanekeeper(t, input, "plan", "-f", "-", "-o", "json", flag)
		list, _ := resource.Parse([]byte(out))
		items := resource.List(list, "items")
		if err != nil || list["kind"] != "List" || len(items) != 3 {
			t.Fatalf("%s: %v\n%s%s", flag, err, errs, out)
		}
		main := resource.List(items[1], "spec", "http")[0]
		if resource.Int(resource.List(main, "route")[1], "weight") != want || resource.Int(main, "retries", "attempts") != 3 ||
			resource.Annotation(resource.Map(items[2]), "nginx.ingress.kubernetes.io/canary-weight") != fmt.Sprint(want) {
			t.Errorf("%s gave %s", flag, out)
		}
	}
}

func TestPlanFailsWithTheCauseAndPrintsNoObjects(t *testing.T) {
	for _, c := range []struct{ old, new, flag, want string }{
		{"stableIngress:", "stableIngres:", "", `unknown key "nginx.stableIngres"`},
		{"routes: [main]", "routes: [man]", "", `VirtualService default/mesh: it has no http route "man"`},
		{"metadata:\n  name: web-canary", "metadata:\n  name: other", "", "Service default/web-canary: not found"},
		{"setWeight: 60", "setWeight: 160", "", "step 2 has weight 160; give a weight from 0 to 100"},
		{"weight: 100", `weight: "100"`, "", "no quotes"},
		{"replicas: 5", "replicas: many", "", "Rollout default/web: it does not decode"},
		{"lanekeeper/router:\n", "other/plugin: {}\n        x:\n", "", "found 1 Rollout, and none uses lanekeeper/router"},
		{"setWeight: 60", "setWieght: 60", "", "step 2 is of no known kind"},
		{
			"metadata:\n  name: office", "metadata:\n  name: public", "",
			"Ingress default/public: standard input and standard input define it differently",
		},
		{"", "", "shop/web", "give the name alone"},
		{"", "", "rollout/cart", "the input has no Rollout"},
		{"", "", "--step=6", "it has no step 6; it has 6 steps, counted from 0"},
		{"", "", "--weight=101", "give --weight from 0 to 100"},
	} {
		input := strings.Replace(example(t, "all-routers.yaml"), c.old, c.new, 1)
		out, errs, err := lanekeeper(t, input, strings.Fields("plan -f - -o yaml "+c.flag)...)
		if err == nil || out != "" || !strings.Contains(errs, c.want) {
			t.Errorf("%s%s: got %q and %q, want %q", c.new, c.flag, out, errs, c.want)
		}
	}
}

func TestPlanSummarizesStepsByRouterAndEndsWithAnAbort(t *testing.T) {
	input := edited(t, example(t, "all-routers.yaml"), "        plugins:", "        managedRoutes: [{name: beta}]\n        plugins:",
		"- setWeight: 100", "- setHeaderRoute: {name: beta, match: [{headerName: X-Beta, headerValue: {exact: a}}]}")
	want := `Rollout default/web
STEP                          ALB         ISTIO       NGINX
at rest                       0%          0%          0%
step 0: setWeight 20          20%         20%         20%
step 1: pause                 20%         20%         20%
step 2: setWeight 60          60%         60%         60%
step 3: pause                 60%         60%         60%
step 4: setHeaderRoute beta   60% +beta   60% +beta   60% +beta
aborted                       0%          0%          0%
`
	if out, errs, err := lanekeeper(t, input, "plan", "-f", "-", "--summary", "--abort"); err != nil || out != want {
		t.Errorf("got %v\n%s%s", err, out, errs)
	}
	out, _, _ := lanekeeper(t, input, "plan", "-f", "-", "--step=0", "--abort")
	if _, aborted, _ := strings.Cut(out, "\naborted\n"); !strings.Contains(aborted, "route[web-canary].weight: 20 -> 0") {
		t.Errorf("an abort at step 0 gave\n%s", out)
	}
}

func TestPlanErrorsNameTheRolloutAndItsFile(t *testing.T) {
	t.Chdir(migrateDir(t, map[string]string{"web.yaml": edited(t, example(t, "istio.yaml"), "[main]", "[man]")}))
	const want = "error: web.yaml:51: Rollout default/web: VirtualService default/web: it has no http route"
	if _, errs, _ := lanekeeper(t, "", "plan", "-f", "web.yaml"); !strings.HasPrefix(errs, want) {
		t.Errorf("got %s", errs)
	}
}

func TestPlanSaysWhatItSkipsInADirectory(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"web.yaml": example(t, "nginx.yaml"), "again.yaml": example(t, "nginx.yaml"), "chart.yaml": "{{- if .Values.on }}\nkind: ConfigMap\n",
		"cart.yaml": "{apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: cart}}",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	_, notes, err := lanekeeper(t, "", "plan", "-f", dir)
	if err != nil || !strings.Contains(notes, "chart.yaml:1: it is a template") || !strings.Contains(notes, "skipped Rollout default/cart") {
		t.Errorf("got %q and %v", notes, err)
	}
}

func TestAnUpdateThatIsTooLongToPlayIsRefused(t *testing.T) {
	update := func(steps, routes int, routing, block string) string {
		const route = `{route: [{destination: {host: stable}, weight: 100}, {destination: {host: canary}}]},`
		return `{apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: web}, spec: {strategy: {canary: {
  stableService: stable, canaryService: canary, steps: [{setWeight: 20}` + strings.Repeat(", {pause: {}}", steps-1) + `],
  trafficRouting: {` + routing + `plugins: {lanekeeper/router: {` + block + `istio: {virtualService: {name: web}}}}}}}}}
---
{apiVersion: networking.istio.io/v1, kind: VirtualService, metadata: {name: web}, spec: {hosts: [web], http: [` +
			strings.Repeat(route, routes) + "]}}"
	}
	for want, input := range map[string]string{
		"its 1001 steps are past the limit of 1000":                      update(1001, 1, "", ""),
		"its 1000 steps times up to 201 routes are past the limit":       update(1000, 201, "", ""),
		"its 1000 steps times up to 202 routes are past the limit":       update(1000, 101, "managedRoutes: [{name: beta}], ", ""),
		"its 500 steps times up to 501 routes are past the limit of 200": update(500, 1, "", "sessionAffinity: {cookieName: lane}, "),
	} {
		for _, command := range [][]string{{"plan"}, {"lint", "--ignore-missing"}} {
			out, errs, err := lanekeeper(t, input, append(command, "-f", "-")...)
			if err == nil || !strings.Contains(out+errs, want) {
				t.Errorf("%s gave %v and %.300q, want %q", command, err, out+errs, want)
			}
		}
		if _, errs, err := lanekeeper(t, input, "plan", "-f", "-", "--step", "0", "--abort"); err != nil {
			t.Errorf("one step gave %v and %.300q", err, errs)
		}
	}
	if _, errs, err := lanekeeper(t, update(1000, 200, "", ""), "plan", "-f", "-"); err != nil {
		t.Errorf("an update at the limit gave %v and %.300q", err, errs)
	}
}

// BenchmarkPlanBundle plans 5 MB of YAML: copies of an app on three routers,
// of which only so many use the plugin.
func BenchmarkPlanBundle(b *testing.B) {
	app := example(b, "all-routers.yaml")
	for _, rollouts := range []int{100, 2000} {
		var bundle strings.Builder
		for i := 0; bundle.Len() < 5_000_000; i++ {
			text := strings.ReplaceAll(app, "metadata:\n  name:", fmt.Sprintf("metadata:\n  namespace: n%d\n  name:", i))
			if i >= rollouts {
				text = strings.Replace(text, "kind: Rollout", "kind: Other", 1)
			}
			bundle.WriteString(text + "---\n")
		}
		b.Run(fmt.Sprint(rollouts, "-rollouts"), func(b *testing.B) {
			for b.Loop() {
				if _, errs, err := lanekeeper(b, bundle.String(), "plan", "-f", "-"); err != nil {
					b.Fatal(errs)
				}
			}
		})
	}
}

// sharing is a manifest whose Rollouts each have a route in one VirtualService, or an action on one Ingress.
func sharing(router string, rollouts int) string {
	var text, routes strings.Builder
	block, object := `istio: {virtualService: {name: shared, routes: [APP]}}`,
		`{apiVersion: networking.istio.io/v1, kind: VirtualService, metadata: {name: shared}, spec: {hosts: [shop], http: [%s]}}`
	route := `{name: APP, match: [{uri: {prefix: /APP/}}],
  route: [{destination: {host: APP-stable}, weight: 100}, {destination: {host: APP-canary}, weight: 0}]},`
	switch router {
	case "affinity":
		block += ", sessionAffinity: {cookieName: APP}"
	case "alb":
		// No load balancer takes so many target groups.
		block, object = `alb: {ingress: shared}, ignoreChecks: [alb-target-group-count]`,
			`{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: shared}, spec: {rules: [{http: {paths: [%s]}}]}}`
		route = `{path: /APP, pathType: Prefix, backend: {service: {name: APP-stable, port: {name: use-annotation}}}},`
	}
	for i := range rollouts {
		name := strings.NewReplacer("APP", fmt.Sprint("app", i))
		routes.WriteString(name.Replace(route))
		text.WriteString(name.Replace(`{apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: APP}, spec: {strategy: {canary: {
  stableService: APP-stable, canaryService: APP-canary, steps: [{setWeight: 20}, {pause: {}}, {setWeight: 60}, {pause: {}}],
  trafficRouting: {plugins: {lanekeeper/router: {` + block + "}}}}}}}\n---\n"))
	}
	return text.String() + fmt.Sprintf(object, routes.String())
}

// The annotations of one Ingress have no room for 1,000 Rollouts.
func BenchmarkSharedObject(b *testing.B) {
	for _, command := range [][]string{{"plan"}, {"lint", "--ignore-missing"}} {
		for _, fleet := range []struct {
			router   string
			rollouts int
		}{{"alb", 300}, {"istio", 300}, {"affinity", 300}, {"istio", 1000}, {"affinity", 1000}} {
			input := sharing(fleet.router, fleet.rollouts)
			b.Run(fmt.Sprint(command[0], "-", fleet.router, "-", fleet.rollouts), func(b *testing.B) {
				for b.Loop() {
					if out, errs, err := lanekeeper(b, input, append(command, "-f", "-")...); err != nil {
						b.Fatalf("%.1000s\n%.1000s", out, errs)
					}
				}
			})
		}
	}
}
