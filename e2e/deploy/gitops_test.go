package deploy

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/itchyny/gojq"
	kustomizetypes "sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"
	"sigs.k8s.io/yaml"
)

// signs is a route's name, in YAML, that means something to jq and in a regular expression.
const signs = `'a"\(.spec)|.*[-7'`

// ignorer removes from an object what a tool's rules ignore.
type ignorer func(t *testing.T, o *object)

// ignoreRules returns the fragment of a kind that lanekeeper ignore-rules prints.
func ignoreRules(t *testing.T, manifests, tool, kind string) []byte {
	t.Helper()
	cmd := command(t, lanekeeper, "ignore-rules", "--for", tool, "-f", "-")
	cmd.Stdin = strings.NewReader(manifests)
	return []byte(text(t, find(t, parse(t, output(t, cmd)), kind, "").Object))
}

// argoCD runs each expression through del(), one after another, as Argo CD does.
func argoCD(t *testing.T, manifests string) ignorer {
	t.Helper()
	var application struct {
		Spec struct {
			IgnoreDifferences []struct {
				Group, Kind, Name string
				JQPathExpressions []string
			}
		}
	}
	must(t, yaml.Unmarshal(ignoreRules(t, manifests, "argocd", "Application"), &application))
	return func(t *testing.T, o *object) {
		t.Helper()
		for _, rule := range application.Spec.IgnoreDifferences {
			if rule.Group != o.GroupVersionKind().Group || rule.Kind != o.GetKind() || rule.Name != o.GetName() {
				continue
			}
			for _, expression := range rule.JQPathExpressions {
				query, err := gojq.Parse("del(" + expression + ")")
				must(t, err)
				result, _ := query.Run(o.Object).Next()
				var ok bool
				o.Object, ok = result.(map[string]any)
				if !ok {
					t.Fatalf("%s: %v", expression, result)
				}
			}
		}
	}
}

// flux removes JSON pointers from the objects that a rule's target selects.
func flux(t *testing.T, manifests, kind string) ignorer {
	t.Helper()
	type rule struct {
		Target kustomizetypes.Selector
		Paths  []string
	}
	var manifest struct {
		Spec struct {
			Ignore         []rule
			DriftDetection struct{ Ignore []rule }
		}
	}
	must(t, yaml.Unmarshal(ignoreRules(t, manifests, "flux", kind), &manifest))
	options := jsonpatch.NewApplyOptions()
	options.AllowMissingPathOnRemove = true
	return func(t *testing.T, o *object) {
		t.Helper()
		for _, rule := range slices.Concat(manifest.Spec.Ignore, manifest.Spec.DriftDetection.Ignore) {
			target, err := kustomizetypes.NewSelectorRegex(&rule.Target)
			must(t, err)
			gvk := o.GroupVersionKind()
			if !target.MatchGvk(resid.Gvk{Group: gvk.Group, Version: gvk.Version, Kind: gvk.Kind}) || !target.MatchName(o.GetName()) {
				continue
			}
			for _, pointer := range rule.Paths {
				patch, err := jsonpatch.DecodePatch([]byte(`[{"op": "remove", "path": ` + strconv.Quote(pointer) + `}]`))
				must(t, err)
				raw, err := json.Marshal(o.Object)
				must(t, err)
				raw, err = patch.ApplyWithOptions(raw, options)
				must(t, err)
				o.Object = nil
				must(t, json.Unmarshal(raw, &o.Object))
			}
		}
	}
}

func gitOpsTools(t *testing.T, manifests string) map[string]ignorer {
	t.Helper()
	return map[string]ignorer{
		"Argo CD":            argoCD(t, manifests),
		"Flux Kustomization": flux(t, manifests, "Kustomization"),
		"Flux HelmRelease":   flux(t, manifests, "HelmRelease"),
	}
}

// drift describes how a live object differs from its copy in Git, or is empty. Like
// both tools, it overlooks objects, labels and annotations that were never in Git.
func drift(t *testing.T, ignore ignorer, git []*object, live *object) string {
	t.Helper()
	at := slices.IndexFunc(git, func(o *object) bool { return o.GetKind() == live.GetKind() && o.GetName() == live.GetName() })
	if at < 0 {
		return ""
	}
	view := func(o *object) string {
		o = o.DeepCopy()
		ignore(t, o)
		o.SetAnnotations(onlyKeysOf(git[at].GetAnnotations(), o.GetAnnotations()))
		o.SetLabels(onlyKeysOf(git[at].GetLabels(), o.GetLabels()))
		o.SetNamespace("")
		return text(t, o.Object)
	}
	if want, got := view(git[at]), view(live); want != got {
		return "in Git:\n" + want + "live:\n" + got
	}
	return ""
}

func onlyKeysOf(git, live map[string]string) map[string]string {
	kept := map[string]string{}
	maps.Copy(kept, live)
	maps.DeleteFunc(kept, func(key, _ string) bool { return git[key] == "" })
	return kept
}

// withRealNames replaces what plan makes up by what the controller would give.
func withRealNames(t *testing.T, objects []*object) (named []*object) {
	t.Helper()
	actual := strings.NewReplacer("stable-hash", "6b8d4f9c7", "canary-hash", "58f7c6d9bd",
		"web-baseline", "web-58f7c6d9bd-2-1-baseline", "web-candidate", "web-58f7c6d9bd-104-1-2-candidate")
	for _, o := range objects {
		named = append(named, parse(t, actual.Replace(text(t, o.Object)))...)
	}
	return named
}

func TestIgnoreRulesHideEveryStepOfAnUpdate(t *testing.T) {
	updates := examples(t)
	updates["corners"] = read(t, "testdata", "corners.yaml")
	updates["routes"] = read(t, "testdata", "routes.yaml")
	updates["default backend alone"] = regexp.MustCompile(`  rules:\n(.*\n){3}|, api\b`).ReplaceAllString(updates["corners"], "")
	updates["session affinity on Istio"] = read(t, root, "istio/testdata/conformance-affinity/in.yaml")
	updates["session affinity with a mirror"] = strings.Replace(updates["routes"], "gatewayAPI: {httpRoute: web, grpcRoute: web, "+
		"tcpRoute: web, tlsRoute: web}", "gatewayAPI: {httpRoute: web}\n            sessionAffinity: {cookieName: side}", 1)
	for _, name := range []string{"corners", "routes"} {
		updates[name+" with signs in a name"] = strings.ReplaceAll(updates[name], "name: beta}", "name: "+signs+"}")
		updates[name+" with signs in a name"] = strings.ReplaceAll(updates[name+" with signs in a name"], "name: beta,", "name: "+signs+",")
	}
	needed := map[string]bool{}
	for name, manifests := range updates {
		t.Run(name, func(t *testing.T) {
			git, tools := parse(t, manifests), gitOpsTools(t, manifests)
			stages := [][]string{nil, {"--abort"}, {"--weight", "37"}} // A plan with no step ends promoted.
			for step := range typed[v1alpha1.Rollout](t, find(t, git, "Rollout", "web")).Spec.Strategy.Canary.Steps {
				stages = append(stages, []string{"--step", strconv.Itoa(step)})
			}
			for _, stage := range stages {
				for _, live := range withRealNames(t, plan(t, manifests, stage...)) {
					if drift(t, func(*testing.T, *object) {}, git, live) != "" {
						needed[live.GetKind()] = true
					}
					for tool, ignore := range tools {
						if found := drift(t, ignore, git, live); found != "" {
							t.Errorf("%s sees drift at %v:\n%s", tool, stage, found)
						}
					}
				}
			}
		})
	}
	if len(needed) != 8 {
		t.Errorf("without rules, want drift in all eight routed kinds, got %v", needed)
	}
}

func TestIgnoreRulesStillShowAnEditInGit(t *testing.T) {
	updates := examples(t)
	updates["corners"] = read(t, "testdata", "corners.yaml")
	updates["routes"] = read(t, "testdata", "routes.yaml")
	for _, edit := range []struct {
		update, from, to string
		// A JSON pointer cannot name a part of a list that moves, and no rule a part of a string.
		argoCD, flux bool
	}{
		{"header-routes.yaml", "- mesh.example.com", "- shop.example.com", true, true},
		{"header-routes.yaml", "target-type: ip", "target-type: instance", true, true},
		{"header-routes.yaml", "timeout: 5s", "timeout: 9s", true, false},
		{"header-routes.yaml", "host: public.example.com", "host: shop.example.com", true, false},
		{"alb-actions.yaml", "host: partners.example.com", "host: shop.example.com", true, true},
		{"alb-actions.yaml", `"servicePort": "80"`, `"servicePort": "http"`, false, false},
		{"corners", "  host: web\n", "  host: shop\n", true, true},
		{"corners", "{name: stable}", "{name: stable, labels: {zone: a}}", true, false},
		{"corners", "weight: 20", "weight: 30", true, false},
		{"routes", "[web.example.com]", "[shop.example.com]", true, true},
		{"routes", "{team: shop}", "{team: cart}", true, true},
		{"routes", "value: /api", "value: /v2", true, false},
		{"routes", "weight: 20", "weight: 30", true, false},
		{"routes", "[{name: web-canary, port: 80}]", "[{name: web-canary, port: 81}]", true, false},
		{"routes", "name: beta-testers", "name: beta-users", true, false},
		{"routes", "value: /preview", "value: /next", true, false},
	} {
		manifests := updates[edit.update]
		if !strings.Contains(manifests, edit.from) {
			t.Fatalf("%s has no %q", edit.update, edit.from)
		}
		git, live := parse(t, strings.ReplaceAll(manifests, edit.from, edit.to)), plan(t, manifests, "--step", "1")
		for tool, ignore := range gitOpsTools(t, manifests) {
			want := edit.flux
			if tool == "Argo CD" {
				want = edit.argoCD
			}
			if shows := slices.ContainsFunc(live, func(o *object) bool { return drift(t, ignore, git, o) != "" }); shows != want {
				t.Errorf("%s, %q in %s: shows is %t, want %t", tool, edit.to, edit.update, shows, want)
			}
		}
	}
}
