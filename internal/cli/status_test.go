package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/status"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/enginetest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/kube/kubetest"
)

func TestStatusShowsTheLiveWeightsAndProblemsAndWritesNothing(t *testing.T) {
	verified := func(c *enginetest.Cluster) { c.Patch("rollouts/web", "status: {canary: {weights: {verified: true}}}") }
	for want, change := range map[string]func(*enginetest.Cluster){
		`Updating +1/2 +20 +alb=20\+beta istio=20\+beta +- +-\n`: func(*enginetest.Cluster) {},
		`istio=20\+beta +yes `: verified,
		`20 +alb=20\+beta istio=70\+beta +no `: func(c *enginetest.Cluster) {
			verified(c)
			c.SetIstioWeight("web", 70)
		},
		`Aborted +- +0 +alb=20\+beta istio=20\+beta`:            func(c *enginetest.Cluster) { c.Abort("web") },
		`alb=\? istio=20.*failure: Ingress shop/web: not found`: func(c *enginetest.Cluster) { c.Delete("ingresses/web") },
		`alb=20.*failure: .*setle`: func(c *enginetest.Cluster) {
			c.SetBlock("web", bothRouters+", setle: 1s")
		},
		`istio=20.*failure: .*"man"`: func(c *enginetest.Cluster) {
			c.SetBlock("web", "istio: {virtualService: {name: web, routes: [man]}}")
		},
		`istio=0\.\.20`: func(c *enginetest.Cluster) {
			c.Put(enginetest.VirtualService("second", "web"))
			c.SetBlock("web", "istio: {virtualServices: [{name: web}, {name: second}]}")
		},
		`hold AwaitingWeights for 90s: slow`: func(c *enginetest.Cluster) {
			setCondition(c, "AwaitingWeights", "slow", time.Now().Add(-90*time.Second).Format(time.RFC3339))
		},
		`Unknown .*does not decode`:   func(c *enginetest.Cluster) { c.Patch("rollouts/web", "spec: {replicas: many}") },
		`alb=20\+beta istio=20\+beta`: func(c *enginetest.Cluster) { c.Intercept("list (ingresses|services)", kubetest.Forbid) },
	} {
		midUpdate(t, func(t *testing.T, c *enginetest.Cluster) {
			register(c)
			change(c)
			expectRun(t, 0, []string{"status"}, "^NAME .*\nweb .*\n$", want)
			expectRun(t, 0, []string{"status", "web"}, want)
			expectNoWrites(t, c)
		})
	}
}

func TestTextFromTheClusterStaysText(t *testing.T) {
	midUpdate(t, func(t *testing.T, c *enginetest.Cluster) {
		register(c)
		const message = "a\x1b[2J\u009b\u202e\r\nb <é> %s"
		setCondition(c, "RoutingFailed", message, time.Now().Format(time.RFC3339))
		for command, code := range map[string]int{"status": 0, "doctor": 1} {
			out := expectRun(t, code, []string{command}, `a\\x1b\[2J.*b <é> %s`)
			if strings.ContainsAny(out, "\x1b\u009b\u202e\r") {
				t.Errorf("%s printed %q", command, out)
			}
		}
		var result struct{ Rollouts []status.Row }
		out := expectRun(t, 0, []string{"status", "-o", "json"})
		err := json.Unmarshal([]byte(out), &result)
		if err != nil || result.Rollouts[0].Problems[0].Message != message || *result.Rollouts[0].Routers[1].Weight != 20 {
			t.Errorf("%v: %s", err, out)
		}
		expectRun(t, 0, []string{"status", "-o", "yaml"}, "wantedWeight: 20")
	})
}

func TestStatusListsEachKindOnceForHundredsOfRollouts(t *testing.T) {
	inCluster(t, func(t *testing.T, c *enginetest.Cluster) {
		c.Stop()
		for i := range 200 {
			name := fmt.Sprint("web", i)
			c.Put(enginetest.Ingress(name, name), enginetest.VirtualService(name, name))
			c.AddRollout(name, fmt.Sprintf("alb: {ingress: %[1]s}, istio: {virtualService: {name: %[1]s}}", name))
			c.Patch("rollouts/"+name, `status: {observedGeneration: "1"}`)
		}
		c.Patch("rollouts/web7", "spec: {strategy: {canary: {trafficRouting: null}}}")
		c.ClearRequests()
		out := expectRun(t, 0, []string{"status", "-A"}, "^NAMESPACE +NAME")
		if lines, requests := strings.Count(out, "\nshop "), c.Requests(".*"); lines != 199 || len(requests) > 28 {
			t.Errorf("%d lines took %d requests", lines, len(requests))
		}
		expectRun(t, 1, []string{"status", "web7"}, "does not use lanekeeper/router")
		expectRun(t, 1, []string{"status", "wbe", "--watch"}, "not found")
	})
}

// lineWriter hands over each write.
type lineWriter chan string

func (w lineWriter) Write(p []byte) (int, error) {
	w <- string(p)
	return len(p), nil
}

func TestAWatchPrintsALineForEachChange(t *testing.T) {
	midUpdate(t, func(t *testing.T, c *enginetest.Cluster) {
		register(c)
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		out, ended := make(lineWriter, 100), make(chan error, 1)
		cmd := New()
		cmd.SetArgs([]string{"status", "--watch"})
		cmd.SetOut(out)
		cmd.SetErr(io.Discard)
		go func() { ended <- cmd.ExecuteContext(ctx) }()
		expectPrinted := func(after time.Duration, pattern string) {
			t.Helper()
			kubetest.Advance(after)
			var printed strings.Builder
			for len(out) > 0 {
				printed.WriteString(<-out)
			}
			if !regexp.MustCompile("^" + pattern + "$").MatchString(printed.String()) {
				t.Errorf("want %s, got:\n%s", pattern, &printed)
			}
		}

		expectPrinted(time.Second, "NAME.*\nweb .*istio=20.*\n")
		c.SetIstioWeight("web", 70)
		expectPrinted(time.Second, "web .*istio=70.*\n")
		c.Patch("rollouts/web", "metadata: {labels: {team: shop}}")
		expectPrinted(time.Minute, "")
		c.Patch("rollouts/web", "status: {abort: true, abortedAt: '"+time.Now().Format(time.RFC3339)+"'}")
		expectPrinted(time.Second, "web +Aborted.* hold: .*\n")
		expectPrinted(5*time.Second, "web +Aborted.* failure: .*\n")
		c.Delete("rollouts/web")
		expectPrinted(time.Second, "web +Gone.*\n")
		stop()
		if err := <-ended; err != nil {
			t.Error(err)
		}
		expectNoWrites(t, c)
	})
}

func TestStatusAndDoctorShowAnObjectThatWasDroppedAndKeepsItsWeight(t *testing.T) {
	const nginx = `{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: office}, spec: {ingressClassName: nginx,
  rules: [{http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web-stable, port: {number: 80}}}}]}}]}}`
	for object, block := range map[string]string{
		"VirtualService/old":        "istio: {virtualServices: [{name: web}, {name: old}]}",
		"Ingress/web":               bothRouters,
		"Ingress/web-office-canary": "istio: {virtualService: {name: web}}, nginx: {stableIngress: office}",
	} {
		inCluster(t, func(t *testing.T, c *enginetest.Cluster) {
			c.Put(enginetest.Ingress("web", "web"), enginetest.VirtualService("web", "web"), enginetest.VirtualService("old", "web"), nginx)
			c.AddRollout("web", block)
			c.Step("web", 60)
			allow := c.Intercept("patch (ingresses/.*|virtualservices/old)", kubetest.Refuse)
			c.SetBlock("web", "istio: {virtualService: {name: web}}")
			register(c)
			c.Abort("web")
			kubetest.Advance(time.Minute)
			const problem = "no longer names it, and it still gives the canary weight 60"
			expectRun(t, 0, []string{"status"}, "istio=0 "+object+"=60 .*failure: .*"+problem)
			expectRun(t, 1, doctorWeb, "fault +weights .*"+problem)

			allow()
			kubetest.Advance(2 * time.Minute)
			expectRun(t, 0, []string{"status", "web"}, "istio=0 +- +-\n")
		})
	}
}
