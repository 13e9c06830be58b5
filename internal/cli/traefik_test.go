package cli

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/enginetest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/kube/kubetest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

const (
	onTraefikService = "traefik: {weightedTraefikServiceName: web}"
	stableEntry      = "{name: web-stable, port: 80, weight: 100}"
	bothEntries      = stableEntry + ", {name: web-canary, port: 80, weight: 0}"
	ingressRoute     = `
---
apiVersion: traefik.io/v1alpha1
kind: IngressRoute
metadata: {name: web}
spec: {routes: [{match: 'Host("web.test")', services: [{kind: TraefikService, name: web}]}]}
`
	emptyCanary = "{apiVersion: v1, kind: Endpoints, metadata: {name: web-canary}}"
)

func traefikService(entries string) string {
	return "{apiVersion: traefik.io/v1alpha1, kind: TraefikService, metadata: {name: web}, spec: {weighted: {services: [" +
		entries + "]}}}"
}

// onTraefik starts with the Rollout web at weight 20, under the rights of Argo's stock role. The plugin runs.
func onTraefik(t *testing.T, test func(t *testing.T, c *enginetest.Cluster)) {
	inCluster(t, func(t *testing.T, c *enginetest.Cluster) {
		c.Intercept("(list|patch) traefikservices.*", kubetest.Forbid)
		c.Put(traefikService(stableEntry), ingressRoute)
		c.AddRollout("web", onTraefikService)
		c.Step("web", 20)
		expectEntries(t, c, "web-stable 80, web-canary 20")
		test(t, c)
	})
}

func expectEntries(t *testing.T, c *enginetest.Cluster, want string) {
	t.Helper()
	var got []string
	for _, entry := range resource.List(c.Get("traefikservices/web"), "spec", "weighted", "services") {
		got = append(got, fmt.Sprint(resource.String(entry, "name"), " ", resource.Int(entry, "weight")))
	}
	if strings.Join(got, ", ") != want {
		t.Errorf("got %q, want %s", got, want)
	}
}

func syncEntries(c *enginetest.Cluster, entries string) {
	c.Patch("traefikservices/web", "spec: {weighted: {services: ["+entries+"]}}")
	kubetest.Advance(3 * time.Second)
}

func TestOnTraefikASyncIsRepairedAndADeletionCleanedUpWithNoList(t *testing.T) {
	onTraefik(t, func(t *testing.T, c *enginetest.Cluster) {
		for range 2 {
			syncEntries(c, stableEntry)
			expectEntries(t, c, "web-stable 80, web-canary 20")
			c.ExpireWatches()
			kubetest.Advance(5 * time.Second)
		}
		c.Delete("rollouts/web")
		kubetest.Advance(time.Minute)
		expectEntries(t, c, "web-stable 100")
		if text := recordOf(c, "traefikservices/web"); text != "" {
			t.Errorf("the record is %s", text)
		}
	})
}

func TestOnTraefikAStepThatFailsStillTakesOutTheIdleCanaryOfASync(t *testing.T) {
	onTraefik(t, func(t *testing.T, c *enginetest.Cluster) {
		c.Put(emptyCanary)
		c.MustReconcile("web", 20)
		expectEntries(t, c, "web-stable 100")
		syncEntries(c, bothEntries)
		expectEntries(t, c, "web-stable 100")
		syncEntries(c, bothEntries)
		if _, err := c.Reconcile("web", 20); !strings.Contains(fmt.Sprint(err), "no ready endpoint") {
			t.Errorf("the step gave %v", err)
		}
		expectEntries(t, c, "web-stable 100")
	})
}

func TestStatusAndAbortKnowTraefik(t *testing.T) {
	onTraefik(t, func(t *testing.T, c *enginetest.Cluster) {
		c.Stop()
		expectRun(t, 0, []string{"status"}, "20 +traefik=20 ")
		expectRun(t, 0, abortWeb, "TraefikService shop/web: .*web-canary 20 -> ", "The canary gets no traffic")
		expectEntries(t, c, "web-stable 100")
		expectRun(t, 0, []string{"status"}, "0 +traefik=0 ")
	})
}

func TestDoctorAsksForNoMoreThanTheStockRoleUnlessAnIngressRouteIsNamed(t *testing.T) {
	onTraefik(t, func(t *testing.T, c *enginetest.Cluster) {
		c.Stop()
		register(c)
		c.Mutate(func(object resource.Object) {
			if asked := resource.Map(object, "spec", "resourceAttributes"); asked != nil {
				stock := asked["resource"] == "traefikservices" && asked["verb"] != "list" && asked["verb"] != "patch"
				object["status"] = resource.Object{"allowed": stock || asked["group"] != "traefik.io"}
			}
		})
		expectRun(t, 0, doctorWeb, "ok +rbac", "ok +weights +TraefikService shop/web: .*web-canary 20")
		c.SetBlock("web", "traefik: {weightedTraefikServiceName: web, ingressRoute: web}")
		expectRun(t, 1, doctorWeb, "fault +rbac .*may not get ingressroutes.*\n.*deploy/kustomize/traefik")
	})
}

func TestAPlanOfLaterStepsDoesNotGoByTodaysEndpoints(t *testing.T) {
	inCluster(t, func(t *testing.T, c *enginetest.Cluster) {
		c.Put(traefikService(stableEntry), emptyCanary)
		c.AddRollout("web", onTraefikService)
		c.SetStep("web", 20)
		expectRun(t, 0, []string{"plan", "web"}, "web-stable 80, web-canary 20")
	})
}

func TestLintFindsTraefikEntriesThatMakeASyncHarmful(t *testing.T) {
	const services = "stableService: web-stable\n      canaryService: web-canary"
	const pingPong = "pingPong: {pingService: web-stable, pongService: web-canary}"
	for _, c := range []struct{ services, entries, want string }{
		{services, stableEntry, ""},
		{services, bothEntries, ""},
		{services, "{name: web-stable, port: 80}, {name: web-canary, port: 80}", "list only the stable Service"},
		{pingPong, stableEntry, ""},
		{pingPong, bothEntries, "each sync fails all requests"},
	} {
		ro := strings.Replace(rolloutNamed("web", onTraefikService, "", "{setWeight: 20}"), services, c.services, 1)
		report, _ := lintJSON(t, traefikService(c.entries)+ro, "--ignore-missing", "-f", "-")
		if got := fmt.Sprint(report.Findings); (got == "[]") != (c.want == "") || !strings.Contains(got, c.want) {
			t.Errorf("%s with %s gave %s", c.services, c.entries, got)
		}
	}
}

func TestIgnoreRulesHideOnlyTheRolloutsEntriesAndRoutesOnTraefik(t *testing.T) {
	block := "traefik: {weightedTraefikServiceName: web, ingressRoute: web}"
	manifests := traefikService(stableEntry) + ingressRoute + rolloutNamed("web", block, "{name: beta}", headerStepNamed("beta"))
	out, _, err := lanekeeper(t, manifests, "ignore-rules", "--for", "argocd", "-f", "-")
	for _, want := range []string{
		`.spec.routes[]? | select(.match == "(Host(\"web.test\")) && (Header(\"x-beta\", \"a\"))")`,
		`.spec.weighted.services[]? | select(.name == "web-canary")` + "\n",
		`.spec.weighted.services[]? | select(.name == "web-stable")` + "\n",
	} {
		if err != nil || !strings.Contains(out, want) {
			t.Errorf("want %s in\n%s%v", want, out, err)
		}
	}
}
