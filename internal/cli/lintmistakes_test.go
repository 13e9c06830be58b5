package cli

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

var routerExamples = []string{"alb.yaml", "gateway-api.yaml", "istio.yaml", "nginx.yaml"}

// withSteps gives an example other steps, and a route named beta for them.
func withSteps(t *testing.T, file, steps string) string {
	t.Helper()
	head, _, _ := strings.Cut(example(t, file), "      steps:\n")
	return edited(t, head, "        plugins:", "        managedRoutes: [{name: beta}]\n        plugins:") +
		"      steps: [" + steps + "]\n"
}

func expectClean(t *testing.T, input string) {
	t.Helper()
	if report, failed := lintJSON(t, input, "-f", "-", "--strict"); failed {
		t.Errorf("want no finding, got %+v", report.Findings)
	}
}

func TestLintFindsWhatTheClusterWouldRefuseOrMisreadOnEveryRouter(t *testing.T) {
	const (
		invalid  = "error [invalid-rollout] "
		object   = "error [invalid-object] "
		repeated = "error [repeated-key] "
		unknown  = "error [unknown-field] "
		unread   = "error [unreadable-file] "
		replicas = "  replicas: 5\n"
		canary   = "    canary:\n"
		selector = "  selector:\n    matchLabels:\n      app: web\n"
	)
	for name, c := range map[string]struct {
		edits        []string
		want, onLine string
	}{
		"no plugin name":    {[]string{"          lanekeeper/router:\n", ""}, unknown + ".*under the plugin's name", ""},
		"plugin, singular":  {[]string{"plugins:", "plugin:", "          lanekeeper/router:\n", ""}, unknown + ".*plugins$", "plugin:"},
		"routes in plugins": {[]string{"plugins:\n", "plugins:\n          managedRoutes: []\n"}, unknown + ".*move it up", "managedRoutes"},
		"strategy at top":   {[]string{"  strategy:\n    canary", "strategy:\n    canary"}, unknown + ".*move it to spec$", "strategy:"},
		"strategy in pod":   {[]string{"  strategy:\n    canary:", "    strategy:\n     canary:"}, unknown + ".*move it to spec$", "strategy:"},

		"plugins twice":  {[]string{"      steps:", "        plugins: {}\n      steps:"}, repeated + ".*plugins. twice", "plugins:"},
		"routing twice":  {[]string{"      steps:", "      trafficRouting: {}\n      steps:"}, repeated, "trafficRouting:"},
		"steps twice":    {[]string{canary, canary + "      steps: []\n"}, repeated, "steps:"},
		"a missing dash": {[]string{"- setWeight: 20\n", "- setWeight: 20\n        setWeight: 30\n"}, repeated + ".*dash", "setWeight"},
		"ports twice":    {[]string{"\n  ports:\n", "\n  ports: []\n  ports:\n"}, repeated + "Service", "ports:"},
		"no separator":   {[]string{"---\napiVersion: argoproj.io", "apiVersion: argoproj.io"}, unread + ".*---", "kind: Rollout"},

		"kind in capitals":     {[]string{"kind: Service", "kind: SERVICE"}, object + `.*"SERVICE".*kind: Service`, "SERVICE"},
		"kind in lower case":   {[]string{"kind: Rollout", "kind: rollout"}, invalid + ".*kind: Rollout", "kind: rollout"},
		"a Deployment's API":   {[]string{"argoproj.io/v1alpha1", "apps/v1"}, invalid + ".*argoproj.io/v1alpha1", "kind: Rollout"},
		"kind in the plural":   {[]string{"kind: Rollout", "kind: Rollouts"}, invalid + ".*kind: Rollout$", "kind: Rollouts"},
		"kind in wide letters": {[]string{"kind: Service", "kind: Ｓｅｒｖｉｃｅ"}, object + ".*kind: Service", "kind"},
		"another version":      {[]string{"argoproj.io/v1alpha1", "argoproj.io/v1"}, invalid + ".*argoproj.io/v1alpha1", "kind: Rollout"},
		"a quoted weight":      {[]string{"setWeight: 20", `setWeight: "20"`}, invalid + ".*steps.0.setWeight.*no quotes", `"20"`},
		"a quoted port":        {[]string{" port: 80\n", " port: '80'\n"}, object + ".*port is the text", "'80'"},
		"a quoted boolean":     {[]string{canary, canary + "      dynamicStableScale: 'true'\n"}, invalid + ".*Scale is text.*no quotes", ""},
		"space after colon":    {[]string{"setWeight: 20", "setWeight:\u00a020"}, unread + `.*U\+00A0`, "setWeight"},
		"space before colon":   {[]string{"stableService:", "stableService\u00a0:"}, unread + `.*U\+00A0`, "stableService"},
		"space at the end":     {[]string{"  strategy:", "  strategy:\u00a0"}, unread + `.*U\+00A0`, "strategy"},
		"space in a kind":      {[]string{"kind: Service", "kind: Service\u200b"}, unread + `.*U\+200B`, "kind"},
		"space in a name":      {[]string{"name: web-stable", "name:\u202fweb-stable"}, unread + `.*U\+202F`, "web-stable"},
		"space as indent":      {[]string{replicas, "\u00a0\u00a0replicas: 5\n"}, unread + `.*U\+00A0`, "replicas"},

		"another cause": {[]string{replicas, "  a: b: c\n  d: |\n    e:\u00a0f\n"}, unread + ".*correct the syntax", "a: b"},

		"no selector":    {[]string{selector, ""}, invalid + "it has no selector", ""},
		"an expression":  {[]string{selector, "  selector: {matchExpressions: [{key: tier, operator: Exists}]}\n"}, invalid + ".*tier", "tier"},
		"two templates":  {[]string{replicas, "  workloadRef: {kind: Deployment, name: web}\n"}, invalid + ".*both a workloadRef", "template"},
		"a StatefulSet":  {[]string{replicas, "  workloadRef: {kind: StatefulSet, name: web}\n"}, invalid + ".*StatefulSet", "workloadRef"},
		"a deadline":     {[]string{replicas, "  minReadySeconds: 600\n"}, invalid + "progressDeadlineSeconds is 600", "minReady"},
		"replicas":       {[]string{replicas, "  replicas: -1\n"}, invalid + "replicas is -1", "replicas"},
		"no surge":       {[]string{canary, canary + "      maxSurge: 0%\n      maxUnavailable: 0\n"}, invalid + ".*both 0", "maxSurge"},
		"anti-affinity":  {[]string{canary, canary + "      antiAffinity: {}\n"}, invalid + ".*antiAffinity", "antiAffinity"},
		"negative scale": {[]string{"setWeight: 20", "setCanaryScale: {replicas: -1}"}, invalid + ".*below 0", "setCanaryScale"},
		"a built-in router": {
			[]string{"      canaryService: web-canary\n", "", "        plugins:", "        smi: {}\n        plugins:"},
			invalid + ".*needs stableService and canaryService", "trafficRouting",
		},
		"no total weight": {
			[]string{"        plugins:", "        maxTrafficWeight: 0\n        plugins:"},
			invalid + "maxTrafficWeight is 0", "maxTrafficWeight",
		},
		"ephemeral metadata": {
			[]string{"selector:\n    app: web", "selector:\n    role: stable", canary, canary + "      stableMetadata: {labels: {role: stable}}\n"},
			invalid + ".*role=stable, which only stableMetadata", "apiVersion: v1",
		},
	} {
		// In the last, Istio goes by Services as the others do.
		for _, file := range []string{"alb.yaml", "gateway-api.yaml", "nginx.yaml", "all-routers.yaml"} {
			t.Run(name+"/"+file, func(t *testing.T) { expectFinding(t, edited(t, example(t, file), c.edits...), c.want, c.onLine) })
		}
	}
}

func TestLintPassesWhatOnlyLooksLikeAMistake(t *testing.T) {
	const meta = "kind: Rollout\nmetadata:\n"
	for _, edits := range [][]string{
		{meta, meta + "  labels: {team: a, team: b}\n"},
		{"  replicas: 5\n", "  replicas: 5\n  replicas: 5\n"},
		{meta, meta + "  labels: {port: '80'}\n  annotations:\n    note: En\u00a0service\u00a0!\n    text: |\n      a:\u00a0b\n"},
		{"      - name: web\n", "      - name: web\n        env: [{name: port, value: '80'}]\n"},
		{"    canary:\n", "    canary:\n      maxSurge: 25%\n      maxUnavailable: 0\n      canaryMetadata: {labels: {role: canary}}\n"},
		{"---\n", "---\n{apiVersion: serving.knative.dev/v1, kind: Service, metadata: {name: web-stable}}\n---\n"},
		{"---\n", "---\n{apiVersion: v1, kind: Service, metadata: {name: unused}, spec: {type: a, type: b}}\n---\n"},
	} {
		for _, file := range routerExamples {
			expectClean(t, edited(t, example(t, file), edits...))
		}
	}
}

func TestLintAndPlanFindAKeyTwiceInJSON(t *testing.T) {
	var items []string
	for document := range strings.SplitSeq(example(t, "alb.yaml"), "---\n") {
		item, err := yaml.YAMLToJSON([]byte(document))
		if err != nil {
			t.Fatal(err)
		}
		items = append(items, string(item))
	}
	all := edited(t, strings.Join(items, ",\n"), `"ingress":`, `"ingress":"other","ingress":`)
	for _, input := range []string{"[" + all + "]", `{"kind":"List","items":[` + all + "]}", strings.ReplaceAll(all, ",\n", "\n")} {
		expectFinding(t, input, `error [repeated-key] .*alb.ingress" twice.*under ingresses`, "")
		if _, errs, err := lanekeeper(t, input, "plan", "-f", "-"); err == nil || !strings.Contains(errs+err.Error(), "twice") {
			t.Errorf("plan gave %v\n%s", err, errs)
		}
	}
}

func TestLintComparesTheNumbersOfSteps(t *testing.T) {
	const (
		onePod     = "{setCanaryScale: {replicas: 1}}, "
		follow     = "{setCanaryScale: {matchTrafficWeight: true}}, "
		header     = "{setHeaderRoute: {name: beta, match: [{headerName: x-lane, headerValue: {exact: beta}}]}}, "
		experiment = "{experiment: {templates: [{name: a, specRef: stable, weight: 20}, {name: b, specRef: canary, weight: 20}]}}"
		overloaded = "warning [canary-overloaded] "
		toZero     = "warning [canary-scaled-to-zero] "
	)
	for steps, want := range map[string]string{
		onePod + "{setWeight: 60}":                                                    overloaded + "at step 1",
		"{setWeight: 80}, " + onePod:                                                  overloaded + "at step 1",
		onePod + "{setWeight: 100}, " + follow:                                        overloaded + "at step 1",
		onePod + header + follow:                                                      toZero + "step 2",
		onePod + header + "{setCanaryScale: {weight: 0}}":                             toZero + "step 2",
		"{setWeight: 20}, " + header + "{setWeight: 0}":                               toZero + "step 2",
		"{setWeight: 20}, {setCanaryScale: {replicas: 0}}":                            toZero + "at step 1",
		"{setCanaryScale: {replicas: 0}}, {setWeight: 5}":                             toZero + "at step 1",
		"{setWeight: 70}, {pause: {}}, " + experiment:                                 "error [weights-over-total] .*70.*40",
		"{setWeight: 60}, " + experiment:                                              "",
		onePod + "{setWeight: 50}":                                                    "",
		onePod + follow + "{setWeight: 100}":                                          "",
		onePod + header + "{setWeight: 10}, " + follow:                                "",
		onePod + header + "{setHeaderRoute: {name: beta}}, " + follow:                 "",
		header + onePod + "{pause: {}}":                                               "",
		"{setCanaryScale: {weight: 100}}, {setWeight: 5}, {setWeight: 100}":           "",
		"{setWeight: 20}, {setWeight: 0}, {setCanaryScale: {replicas: 0}}, " + follow: "",
	} {
		for _, file := range routerExamples {
			if file == "nginx.yaml" && strings.Contains(steps, "experiment") {
				continue // An Ingress has only one canary there.
			}
			t.Run(file+"/"+steps, func(t *testing.T) {
				if want == "" {
					expectClean(t, withSteps(t, file, steps))
				} else {
					expectFinding(t, withSteps(t, file, steps), want, "steps:")
				}
			})
		}
	}
}

func TestSARIFDescribesEachRule(t *testing.T) {
	input := withSteps(t, "nginx.yaml", "{setCanaryScale: {replicas: 1}}, {setWeight: 90, pasue: {}}")
	out, _, _ := lanekeeper(t, edited(t, input, "selector:\n    app: web", "selector:\n    app: wbe"), "lint", "-f", "-", "-o", "sarif")
	type message struct{ Text string }
	var log struct {
		Schema string `json:"$schema"`
		Runs   []struct {
			Tool struct {
				Driver struct {
					Rules []struct {
						ID                                      string
						ShortDescription, FullDescription, Help message
					}
				}
			}
		}
	}
	if err := json.Unmarshal([]byte(out), &log); err != nil || log.Schema == "" || len(log.Runs[0].Tool.Driver.Rules) != 3 {
		t.Fatalf("got %v\n%s", err, out)
	}
	for _, rule := range log.Runs[0].Tool.Driver.Rules {
		texts := []message{rule.ShortDescription, rule.FullDescription, rule.Help}
		if slices.ContainsFunc(texts, func(m message) bool { return len(strings.Fields(m.Text)) < 5 }) {
			t.Errorf("%s has %+v", rule.ID, texts)
		}
	}
}
