package cli

import (
	"strings"
	"testing"
)

func TestLintAsksEachRouterBesideSessionAffinityForItsOwnStickiness(t *testing.T) {
	const (
		beside = "            sessionAffinity: {cookieName: lane}\n            gatewayAPI: {httpRoute: web}\n"
		nginx  = "nginx.ingress.kubernetes.io/"
	)
	var route string
	for document := range strings.SplitSeq(example(t, "session-affinity.yaml"), "\n---\n") {
		if strings.Contains(document, "kind: HTTPRoute") {
			route = document + "\n---\n"
		}
	}
	for router, remedy := range map[string][]string{
		"nginx": {
			"kind: Ingress\nmetadata:\n",
			"kind: Ingress\nmetadata:\n  annotations: {" + nginx + "affinity: cookie, " + nginx + "affinity-mode: persistent}\n",
		},
		"alb": {"            alb:\n", "            alb:\n              stickinessConfig: {enabled: true, durationSeconds: 3600}\n"},
	} {
		key := "            " + router + ":"
		app := route + edited(t, example(t, router+".yaml"), key, beside+key)
		expectFinding(t, app, "error ["+router+"-not-sticky] .*visitors would change versions", "networking.k8s.io/v1")
		if report, failed := lintJSON(t, edited(t, app, remedy...), "--strict", "-f", "-"); failed || len(report.Findings) > 0 {
			t.Errorf("with %s's own stickiness, got %+v", router, report.Findings)
		}
	}
}
