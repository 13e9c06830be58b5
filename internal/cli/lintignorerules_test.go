package cli

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
)

func TestLintJudgesAnApplicationByWhatItsRulesHide(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	const (
		applies    = "  source: {path: ., directory: {include: web.yaml}}\n  destination: {name: prod, namespace: shop}\n"
		head       = "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: web}\nspec:\n" + applies
		skips      = head + "  syncPolicy: {syncOptions: [ApplyOutOfSyncOnly=true]}\n  ignoreDifferences:\n"
		ingress    = "  - {group: networking.k8s.io, kind: Ingress, jsonPointers: [/spec/rules]}\n"
		mesh       = "  - group: networking.istio.io\n    kind: '*'\n    "
		weights    = `'.spec.http[].route[].weight'`
		everything = skips + ingress + mesh + "jqPathExpressions: [" + weights + `, '.spec.http[] | select(.name != "main")']`
	)
	web := example(t, "header-routes.yaml")
	annotated := strings.ReplaceAll(web, "kind: Service\nmetadata:\n",
		"kind: Service\nmetadata:\n  annotations: {argocd.argoproj.io/sync-options: ServerSideApply=false}\n")
	printed := func(args ...string) string {
		out, _, err := lanekeeper(t, web, append([]string{"ignore-rules", "--for", "argocd", "-f", "-"}, args...)...)
		if err != nil {
			t.Fatal(err)
		}
		if len(args) == 0 {
			out += "metadata:\n"
		}
		return edited(t, out, "metadata:\n", "metadata:\n  name: web\n", "spec:\n", "spec:\n"+applies)
	}
	for name, c := range map[string]struct {
		app, web string
		want     []string
	}{
		"the printed rules":                       {printed(), web, nil},
		"the printed rules for server-side apply": {printed("--server-side"), annotated, nil},
		"other words":                             {everything, web, nil},
		"a field manager":                         {skips + ingress + mesh + "managedFieldsManagers: [lanekeeper]", web, nil},
		"no rules": {head, web, []string{
			"^app.yaml Ingress shop/public: Application web does not ignore .spec.rules", "^app.yaml VirtualService shop/mesh: .*does not ignore",
			"^app.yaml .*lacks the sync option ApplyOutOfSyncOnly=true",
		}},
		"no rule for the header route": {
			skips + ingress + mesh + "jqPathExpressions: [" + weights + "]", web, []string{`mesh: .* select\(.name == "beta"\)`},
		},
		"a rule for another object": {everything + "\n    name: other", web, []string{"mesh: .*does not ignore"}},
		"rules that fail":           {skips + ingress + mesh + "jqPathExpressions: ['((', 'error', 'input']", web, []string{"mesh: "}},
		"rules for client-side apply": {
			edited(t, everything, "=true]", "=true, ServerSideApply=true]"), annotated, []string{
				"web-stable: .*does not ignore .spec.selector.*--server-side", "web-canary: ", "lacks the compare option ServerSideDiff=true",
			},
		},
		"Services that are applied server-side": {
			printed("--server-side"), web, []string{"^web.yaml Service shop/web-stable: .*ServerSideApply=false", "^web.yaml .*web-canary"},
		},
		"ignoreChecks": {head, edited(t, web, "/router:\n", "/router:\n            ignoreChecks: [missing-ignore-rule]\n"), nil},
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(migrateDir(t, map[string]string{"app.yaml": c.app, "web.yaml": c.web}))
			report, _ := lintJSON(t, "", "-f", ".")
			var got strings.Builder
			for _, f := range report.Findings {
				fmt.Fprintf(&got, "%s %s; %s [%s]\n", f.File, f.Message, f.Remedy, f.Check)
			}
			if report.Rollouts != 1 || report.Errors > 0 || report.Warnings != len(c.want) {
				t.Errorf("want %d warnings about 1 Rollout, got these about %d:\n%s", len(c.want), report.Rollouts, &got)
			}
			for _, want := range c.want {
				if !regexp.MustCompile("(?m)" + want + `.*\[missing-ignore-rule\]`).MatchString(got.String()) {
					t.Errorf("want %s in\n%s", want, &got)
				}
			}
		})
	}
}
