package migrate

import (
	"strings"
	"testing"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/manifest"
)

func TestATemplateIsToldOfJustTheBlocksThatItHas(t *testing.T) {
	const (
		route       = "httpRoute: {{ .Release.Name }}"
		ingress     = "nginx:\n  stableIngress: {{ .Release.Name }}"
		indentNGINX = "indent the nginx block under plugins.@"
		moveGateway = "move the keys of plugins." + other + " under plugins.@.gatewayAPI"
		inTemplate  = "in the template, "
		inValues    = "in the values or the named template that fill trafficRouting, "
		either      = "{{- if .Values.lanekeeper }}\nplugins:\n  @:\n    {{- include \"routers\" . | nindent 12 }}\n" +
			"{{- else }}\n{{- include \"routers\" . | nindent 8 }}\n{{- end }}"
	)
	for name, c := range map[string]struct{ text, over, back string }{
		"Gateway API": {theirs(route), inTemplate + moveGateway, ""},
		"a setting": {
			theirs(route + "\nsettle: 5s"), inTemplate + "move plugins." + other + ".settle to plugins.@.settle, and " + moveGateway, "",
		},
		"both": {
			routed(ingress + "\n" + under("plugins", under(`"`+other+`"`, route))), inTemplate + indentNGINX + ", and " + moveGateway, "",
		},
		"flow style": {
			canary("trafficRouting: {alb: {ingress: {{ .x }}}, istio: {}}"), inTemplate + "indent the alb and istio blocks under plugins.@", "",
		},
		"Jinja": {routed("{# @ #}\n{% if on %}\n" + ingress + "\n{% endif %}"), inTemplate + indentNGINX, ""},
		"comments": {
			routed("# To do: @\n{{/*\nplugins:\n  @:\n    alb: {}\n*/}}\n" + ingress + " # not @:\n# istio: {}"), inTemplate + indentNGINX, "",
		},
		"the name elsewhere": {routed(ingress) + "      note: lanekeeper/router\n      istio: {}\n", inTemplate + indentNGINX, ""},
		"half done": {
			routed(under("plugins", under(other, route)+"\n"+under("@", ingress))), inTemplate + moveGateway,
			inTemplate + "move the nginx block of plugins.@ up to trafficRouting",
		},
		"done": {ourGateway(route), "", inTemplate + "move the keys of plugins.@.gatewayAPI under plugins." + other},
		"filled": {
			routed("") + "{{ toYaml .Values.routing | indent 8 }}\n",
			inValues + "indent the alb, istio, nginx and traefik blocks under plugins.@, and " + moveGateway, "",
		},
		"plugins filled":      {routed("plugins: {{ toJson .Values.plugins }}"), inValues + moveGateway, ""},
		"a switch":            {routed(either), "", ""},
		"another router":      {routed("smi:\n  rootService: {{ .x }}") + "  image: nginx\n  nginx: {}\n", "", ""},
		"a mention in a test": {"{{- if .Values.trafficRouting.nginx }}\nkind: Service\n{{- end }}\n", "", ""},
	} {
		for reverse, want := range map[bool]string{false: c.over, true: c.back} {
			edits := TemplateEdits(manifest.Text{Name: "web.yaml", UTF8: []byte(c.text)}, Options{Plugin: "lanekeeper/router", Reverse: reverse})
			got, _, _ := strings.Cut(strings.TrimPrefix(strings.Join(edits, "\n"), "web.yaml:8: it is a template; "), " (helm template")
			if want = strings.ReplaceAll(want, "@", "lanekeeper/router"); got != want {
				t.Errorf("%s, reverse=%v: got %q, want %q", name, reverse, got, want)
			}
		}
	}
}

func TestValuesAndOtherToolsPatchesAreListed(t *testing.T) {
	const flux = "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nspec:\n  patches:\n  - patch: |\n"
	for _, c := range [][2]string{
		{"# For lanekeeper/router.\ntrafficRouting:\n  " + alb, "web.yaml:2: it has a router under trafficRouting; indent the alb block"},
		{"trafficRouting:\n  plugins:\n    " + other + ": {}", "move the keys of plugins." + other},
		{"a:\n  trafficRouting: {plugins: {lanekeeper/router: {alb: {}}}}\nb:\n  trafficRouting: {alb: {}}", "indent the alb block"},
		{"trafficRouting:\n  nginx: null\n  plugins: {lanekeeper/router: {nginx: {}}}", ""},
		{"trafficRouting:\n  smi: {}\nnginx: {enabled: true}", ""},
		{"kind: Application\nvalues: |\n  trafficRouting:\n    " + nginx, "its Application has a router under trafficRouting"},
		{flux + "      - {op: remove, path: " + pointer + "/alb/ingress}", "web.yaml:6: change the path " + pointer + "/alb/ingress to"},
	} {
		text, want := c[0], c[1]
		got, err := rewrite(text, false)
		edits := strings.Join(got.HandEdits, "\n")
		if err != nil || got.Changed() || !strings.Contains(edits, want) || want == "" && edits != "" {
			t.Errorf("got %v and %q, want %q, for:\n%s", err, edits, want, text)
		}
	}
}
