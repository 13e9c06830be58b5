package migrate

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/manifest"
)

const (
	pointer   = "/spec/strategy/canary/trafficRouting"
	fieldPath = "spec.strategy.canary.trafficRouting"
)

func TestPatchesMoveOverAndBackByteForByte(t *testing.T) {
	before := strings.NewReplacer("/>", pointer+"/", ".>", fieldPath+".", "GATEWAY/", pointer+"/plugins/argoproj-labs~1gatewayAPI/",
		"SETTLE", pointer+"/plugins/argoproj-labs~1gatewayAPI/settle")
	const moved = pointer + "/plugins/lanekeeper~1router/"
	after := strings.NewReplacer("/>", moved, ".>", fieldPath+".plugins.lanekeeper/router.", "GATEWAY/", moved+"gatewayAPI/",
		"SETTLE", moved+"settle")
	same := func(text string) [2]string { return [2]string{before.Replace(text), after.Replace(text)} }
	inline := func(head, text string) string { return head + indented(text, "    ") + "  \nresources: [café.yaml]\n" }
	value := func(path, lines string) string {
		return "- op: add\n  path: " + path + "\n  value: # V.\n" + indented(lines, "    ") + "\n"
	}
	const lowered = "plugins:\n  lanekeeper/router:\n    " + nginx
	for name, c := range map[string][2]string{
		"YAML": same("# Was " + pointer + "/alb.\n- op: copy # é\n  from:   '/>alb/ingress'\n\n  path: >-\n    />nginx/stableIngress\n" +
			"- {op: add, path: /metadata/labels/a, value: {path: " + pointer + "/alb}} # " + pointer + "/alb\n" +
			"- {op: remove, path: " + pointer + "/albatross}\n"),
		"JSON":         same("[\n\t{\"op\": \"move\", \"from\": \"/>alb/ingress\", \"path\": \"/>alb/rootService\"}\n]\n"),
		"renamed keys": same("- {op: remove, path: GATEWAY/namespace}\n- {op: add, path: SETTLE, value: 5s}\n"),
		"inline": same("patches:\n- patch: |- # P.\n    - op: remove\n    \n      path: />alb/rootService\n  target: {kind: Rollout}\n" +
			"- patch: '[{\"op\": \"add\", \"path\": \"/>alb/a\", \"value\": \"it''s\"}]'\n" +
			"patchesJson6902:\n- {patch: \"- op: remove\\n  path: />istio/destinationRule\"}\n"),
		"replacements": same("kind: Component\nreplacements:\n- source: {fieldPath: .>alb.ingress}\n  targets:\n  - fieldPaths:\n" +
			"    - .>istio.virtualServices.[name=a].routes.0 # R.\nvars:\n- fieldref: {fieldpath: .>nginx.stableIngress}\n"),
		"one replacement": same("source: {name: a}\ntargets: [{fieldPaths: [.>nginx.stableIngress, .>alb.ingress]}]\n"),
		"a transformer":   same("apiVersion: builtin\nkind: PatchTransformer\npatch: '[{\"op\": \"remove\", \"path\": \"/>alb/a\"}]'\n"),
		"a merge patch": {
			inline("patches:\n- patch: |\n", patch(routed(nginx+" # N."))), inline("patches:\n- patch: |\n", patch(ours(nginx+" # N."))),
		},
		"two merge patches": {
			inline("patchesStrategicMerge:\n- |\n", patch(routed(nginx))+"---\n"+patch(routed(alb))),
			inline("patchesStrategicMerge:\n- |\n", patch(ours(nginx))+"---\n"+patch(ours(alb))),
		},
		"whole values": {
			value(pointer, nginx) + value("/spec/strategy", under("canary", under("trafficRouting", nginx))),
			value(pointer, lowered) + value("/spec/strategy", under("canary", under("trafficRouting", lowered))),
		},
	} {
		t.Run(name, func(t *testing.T) {
			inEachLineEnding(c[0], c[1], func(from, to string) {
				wantRewrite(t, from, to, false)
				wantRewrite(t, to, from, true)
			})
		})
	}
	const target = "targets:\n- fieldPaths:\n  - "
	text := manifest.Text{UTF8: []byte(target + fieldPath + ".plugins." + other + ".httpRoute")}
	got, err := Rewrite(text, Options{Plugin: "acme.io/lanes"})
	if string(got.UTF8) != target+fieldPath+".plugins.[acme.io/lanes].gatewayAPI.httpRoute" {
		t.Errorf("a name with a dot gave %v\n%s", err, got.UTF8)
	}
}

func TestAPatchThatCannotBeMovedIsPlacedInItsFile(t *testing.T) {
	_, err := rewrite("resources: []\npatches:\n- patch: |\n"+indented(patch(routed("<<: {"+alb+"}")), "    "), false)
	if !strings.Contains(fmt.Sprint(err), "web.yaml: Rollout web, line 10: an anchor") {
		t.Errorf("got %v", err)
	}
}
