package istio

import "testing"

func TestOneRequestInAThousandGoesToTheCanary(t *testing.T) {
	s := compile(t, "weights")
	s.expect("GET /", "stable.web:80 999, canary.web:80 1, 3 retries on 5xx")
	s.expect("GET /other", "other:80")
}

func TestExperimentGetsItsShareOnItsOwnPort(t *testing.T) {
	compile(t, "experiment").expect("GET /", "web-stable:80 70, web-canary:80 20, web-trial:9000 10")
}

func TestHeaderRouteBehavesAsItsBaseAndWidensNothing(t *testing.T) {
	const (
		behaviour = ", as /v2/cart, timeout 7s, 3 retries on 5xx, CORS https://shop.example.com"
		canary    = "web-canary:8080" + behaviour
		byWeight  = "web-stable:8080 80, web-canary:8080 20" + behaviour
	)
	s := compile(t, "header")
	for _, header := range []string{"x-user=beta", "x-team=qa-1", "x-id=123"} {
		s.expect("GET /api/cart "+header, canary)
		s.expect("POST /old/cart?v=1 x-key=k "+header, canary)

		s.expect("GET /api/admin "+header, "status 403")
		s.expect("GET /else "+header, "other:80")
		s.expect("GET /old/cart?v=1 x-key=k "+header, "other:80")
		s.expect("POST /old/cart x-key=k "+header, "other:80")
		s.expect("POST /old/cart?v=1 "+header, "other:80")
	}
	for _, miss := range []string{"", "x-user=beta2", "x-team=qa", "x-id=1234", "x-other=beta"} {
		s.expect("GET /api/cart "+miss, byWeight)
	}
}

func TestMirrorRouteKeepsLiveTrafficOnTheWeights(t *testing.T) {
	const live = "stable.web:80 60, canary.web:80 40, timeout 7s, 3 retries on 5xx"
	s := compile(t, "mirror")
	s.expect("GET /cart/1", live+", mirror 35% to canary.web:80")
	s.expect("POST /cart/1", live)
	s.expect("GET /else", live)
	s.expect("GET /cart/admin", "status 403")
}

func TestMirrorOfZeroPercentMirrorsNothing(t *testing.T) {
	compile(t, "mirror-zero").expect("GET /", "web-stable:80 80, web-canary:80 20")
}

func TestMirrorRouteKeepsTheMirrorOfItsBase(t *testing.T) {
	const base = "web-stable:80 80, web-canary:80 20, mirror 12.5% to audit:80"
	s := compile(t, "mirror-twice")
	s.expect("GET /", base+", mirror 100% to web-canary:80")
	s.expect("POST /", base)
}

func TestMirroredPathIsRewrittenAsItsBaseWouldRewriteIt(t *testing.T) {
	const live, mirror = "web-stable:80 80, web-canary:80 20, as /v2/", ", mirror 50% to web-canary:80"
	s := compile(t, "mirror-rewrite")
	s.expect("GET /api/cart/1", live+"cart/1"+mirror)
	s.expect("GET /api/cart/1?a=b", live+"cart/1"+mirror)
	s.expect("GET /api/a.json", live+"a.json"+mirror)
	s.expect("GET /api/a.json?a=b", live+"a.json"+mirror)
	s.expect("GET /api/item/12", live+"item/12"+mirror)
	s.expect("GET /api/item/12?a=b", live+"item/12"+mirror)
	s.expect("GET /api/img/a.png?a=b", live+"img/a.png"+mirror)

	s.expect("GET /api/else", live+"else")
	s.expect("GET /api/aXjson", live+"aXjson")
	s.expect("GET /api/a.json/b", live+"a.json/b")
	s.expect("GET /api/item/12x", live+"item/12x")
	s.expect("GET /api/else?to=/api/cart/", live+"else")
	s.expect("GET /api/delete?file=a.png", live+"delete")
	s.expect("GET /outside", "other:80")
}

// Istio drops a delegate's route that does not fit its root's, and only logs it.
func TestHeaderRoutesOfADelegateSurviveTheMergeWithItsRoot(t *testing.T) {
	s := compile(t, "delegate-header")
	s.expect("GET /shop/api/cart x-user=beta", "web-canary:8080, as /v2/cart, timeout 7s")
	s.expect("GET /shop/api/cart", "web-stable:8080 80, web-canary:8080 20, as /v2/cart, timeout 7s")
	s.expect("GET /shop/page x-user=beta", "web-canary:80, timeout 7s")
	s.expect("GET /shop/page", "web-stable:80 80, web-canary:80 20, timeout 7s")
	s.expect("GET /else x-user=beta", "other:80")
}

func TestMirrorRoutesOfADelegateSurviveTheMergeWithItsRoot(t *testing.T) {
	const live, mirror = "web-stable:80 80, web-canary:80 20, timeout 7s", ", mirror 50% to web-canary:80"
	s := compile(t, "delegate-mirror")
	s.expect("GET /shop/cart/1", live+mirror)
	s.expect("GET /shop/item/12", live+mirror)
	s.expect("DELETE /shop/page", live+mirror)
	s.expect("GET /shop/page", live)
	s.expect("DELETE /else", "other:80")
	s.expect("GET /outside", "other:80")
}

func TestMirrorRouteOfADelegateKeepsTheRewriteOfItsRoot(t *testing.T) {
	const live = "web-stable:80 80, web-canary:80 20, as /v2/"
	s := compile(t, "delegate-mirror-rewrite")
	s.expect("GET /shop/cart/1", live+"cart/1, mirror 50% to web-canary:80")
	s.expect("GET /shop/page", live+"page")
}
