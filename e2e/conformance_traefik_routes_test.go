package e2e

import (
	"cmp"
	"fmt"
	"slices"
	"testing"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/conformance"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/harness"
)

const addPrefixMiddleware = `
apiVersion: traefik.io/v1alpha1
kind: Middleware
metadata: {name: prefix}
spec: {addPrefix: {prefix: /app}}`

// By its length alone, the header route's match would outrank both routes of the Service api.
func headerRouteKeepsToItsBase(t *testing.T, ns *harness.Namespace, traefik *conformance.Traefik) {
	toAPI := func(path string) string {
		return fmt.Sprintf("{match: '%s && Path(`%s`)', services: [{name: api, port: 80}]}", hostRule("base"), path)
	}
	ro := ns.Install(harness.App{
		Name: "base", Plugin: traefikBlockWithRoute("base"), Routing: "managedRoutes: [{name: beta}]",
		Steps: `[{setWeight: 20}, ` + betaHeaderStep + `, {pause: {}}]`,
	},
		harness.BackendYAML("api"), addPrefixMiddleware, harness.TraefikServiceYAML("base", stableAlone("base")),
		harness.IngressRouteYAML("base", fmt.Sprintf(
			`[{match: %q, middlewares: [{name: prefix}], services: [{kind: TraefikService, name: base}]}, %s]`,
			hostRule("base"), toAPI("/a"))),
		harness.IngressRouteYAML("sibling", "["+toAPI("/b")+"]"))
	atRest := ns.Field(harness.IngressRoute, "base", "{.spec}")
	beta := requestTo("base").With("X-User", "beta")

	ro.Release("base:v2")
	ro.AwaitPaused(2)
	traefik.AwaitAnswers(beta, answersOf("base", 0, 20))
	awaitShares(traefik, "base", 16, 4)
	answer, err := traefik.Send(beta)
	expect(t, "the error", err, nil)
	expect(t, "the path after the middleware", answer.Path, "/app/")
	for _, path := range []string{"/a", "/b"} {
		sibling := beta
		sibling.Path = path
		expect(t, "the answers for "+path, traefik.CheckAnswers(sibling, harness.Split{"api": 10}), nil)
	}

	// An Ingress with the copy's priority would lose requests to it, so the copy goes.
	ns.Apply(fmt.Sprintf(`
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: sibling, annotations: {traefik.ingress.kubernetes.io/router.priority: "%d"}}
spec:
  rules:
  - host: %s
    http: {paths: [{path: /c, pathType: Prefix, backend: {service: {name: api, port: {number: 80}}}}]}`,
		len(hostRule("base"))+1, beta.Host))
	ro.AwaitRoutingError("[traefik-sibling-route]", "Ingress "+ns.Name+"/sibling")
	traefik.AwaitAnswers(beta, answersOf("base", 16, 4))
	traefik.AwaitAnswers(conformance.Request{Host: beta.Host, Path: "/c", Header: beta.Header}, harness.Split{"api": 10})

	ro.Abort()
	traefik.AwaitAnswers(beta, answersOf("base", 20, 0))
	expect(t, "the IngressRoute after the abort", ns.Field(harness.IngressRoute, "base", "{.spec}"), atRest)
}

func ingressRouteHoldsTheWeights(_ *testing.T, ns *harness.Namespace, traefik *conformance.Traefik) {
	ro := ns.Install(harness.App{
		Name: "inline", Plugin: "traefik: {ingressRoute: inline}", Routing: "managedRoutes: [{name: beta}]",
		Steps:  `[{setWeight: 20}, ` + betaHeaderStep + `, {pause: {}}]`,
		Canary: `{scaleDownDelaySeconds: 1, abortScaleDownDelaySeconds: 1}`,
	}, harness.IngressRouteYAML("inline", fmt.Sprintf(`[{match: %q, services: %s}, {match: %q, services: %s}]`,
		hostRule("inline"), stableAlone("inline"), hostRule("second"), stableAlone("inline"))))
	load := traefik.StartLoad(requestTo("inline"))
	expectImages := func(want harness.Split, stable, canary int) {
		load.AwaitImages(want)
		traefik.AwaitAnswers(requestTo("second"), answersOf("inline", stable, canary))
	}

	ro.Release("inline:v2")
	expectImages(harness.Split{"inline:v1": 16, "inline:v2": 4}, 16, 4)
	traefik.AwaitAnswers(requestTo("second").With("X-User", "beta"), answersOf("inline", 0, 20))
	ro.Promote()
	ns.AwaitStopped("inline:v1")
	expectImages(harness.Split{"inline:v2": 20}, 20, 0)

	ro.Release("inline:v3")
	expectImages(harness.Split{"inline:v2": 16, "inline:v3": 4}, 16, 4)
	ro.Abort()
	ns.AwaitStopped("inline:v3")
	expectImages(harness.Split{"inline:v2": 20}, 20, 0)
	load.Stop()
}

func traefiksCookieKeepsVisitors(t *testing.T, ns *harness.Namespace, traefik *conformance.Traefik) {
	ro := ns.Install(harness.App{
		Name: "sticky", Plugin: traefikBlock("sticky") + "\nsessionAffinity: {cookieName: lane}", Steps: onePause,
	}, traefikObjects("sticky", stableAlone("sticky")))
	atRest := ns.Field(harness.TraefikService, "sticky", "{.spec.weighted.sticky}")
	visitors := newVisitors(100)
	// browse has each visitor load a page. It returns how many have an image, and how many have changed theirs.
	browse := func(visitors []*visitor, image string) (count, moved int) {
		for _, v := range visitors {
			request := requestTo("sticky")
			request.Jar = v.jar
			answer, err := traefik.Send(request)
			expect(t, "the error", err, nil)
			if answer.Image == image {
				count++
			}
			if answer.Image != cmp.Or(v.image, answer.Image) {
				moved++
			}
			v.image = answer.Image
		}
		return count, moved
	}
	// expectAFifth allows for a reload, after which Traefik begins its turns again.
	expectAFifth := func(who string, visitors []*visitor, image string) {
		if count, _ := browse(visitors, image); count < len(visitors)/5-2 || count > len(visitors)/5+2 {
			t.Errorf("%d of %d %s have %s, want a fifth", count, len(visitors), who, image)
		}
	}

	// The canary's Service may lead to the earlier pods for a moment after it has weight.
	release := func(image string) {
		ro.Release(image)
		load := traefik.StartLoad(requestTo("sticky"))
		load.AwaitImages(harness.Split{"sticky:v1": 16, image: 4})
		load.Stop()
	}

	release("sticky:v2")
	expectAFifth("visitors", visitors, "sticky:v2")
	var onStable, onCanary []*visitor
	for _, v := range visitors {
		if v.image == "sticky:v1" {
			onStable = append(onStable, v)
		} else {
			onCanary = append(onCanary, v)
		}
	}
	// In this order, turns alone would move most of the canary's visitors.
	_, moved := browse(slices.Concat(onCanary, onStable), "sticky:v2")
	expect(t, "the visitors who moved at one weight", moved, 0)

	ro.Abort()
	awaitShares(traefik, "sticky", 20, 0)
	count, _ := browse(visitors, "sticky:v2")
	expect(t, "the visitors on the canary after the abort", count, 0)
	expect(t, "the cookie after the abort", ns.Field(harness.TraefikService, "sticky", "{.spec.weighted.sticky}"), atRest)

	release("sticky:v3")
	expectAFifth("who had the last canary", onCanary, "sticky:v3")
	expectAFifth("who had stable", onStable, "sticky:v3")
}
