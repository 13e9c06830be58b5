package gateway

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestAConfigErrorNamesTheKey(t *testing.T) {
	for want, config := range map[string]Config{
		"it names no route":                {},
		`httpRoute "a b"`:                  {HTTPRoute: "a b"},
		"tlsRoutes.name is not set":        {TLSRoutes: []routeConfig{{RuleName: "main"}}},
		`namespace "a.b"`:                  {HTTPRoute: "web", Namespace: "a.b"},
		"grpcRouteRuleName is set without": {HTTPRoute: "web", GRPCRouteRuleName: "main"},
		"tcpRouteSelector is not a label":  {TCPRouteSelector: &labelSelector{MatchExpressions: []labelRequirement{{Key: "a"}}}},
		"verificationTimeout is 1h":        {HTTPRoute: "web", VerificationTimeout: time.Hour},
	} {
		if _, err := newRouter(config); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
