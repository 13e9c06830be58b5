package e2e

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/harness"
)

func TestTheHistoryShowsAWeightSetByHandItsRepairAndAnAbortWithItsReason(t *testing.T) {
	ns := parallel(t)
	web := ns.Install(harness.App{Plugin: istioBlock, Steps: twoPauses}, meshService)
	web.Release("web:v2")
	web.AwaitPaused(1)
	for range 2 {
		ns.Patch(harness.VirtualService, "mesh",
			`[{op: replace, path: /spec/http/0/route/0/weight, value: 10}, {op: replace, path: /spec/http/0/route/1/weight, value: 90}]`)
		ns.AwaitSplit(harness.Istio("mesh", "main"), canaryAt(20))
	}
	user := ns.OnCallHere()
	expectOutput(t, ns.Operate("abort", "web", "--as", user, "--reason", "checkout fails"), 0, "gets no traffic")
	web.AwaitAborted()
	repair := `.*\(repair, last written by [^)]*` + harness.PatchManager + `[^)]*\): [^\n]*web-canary 90 -> web-stable 80, web-canary 20\n`
	want := regexp.MustCompile(`(?s)web +Aborted.*\(step 0/4 of revision \w+\): [^\n]*-> web-stable 80, web-canary 20\n` + repair + repair +
		`.*Aborted with lanekeeper abort by ` + user + `, reason "checkout fails"` +
		`.*\(abort\): [^\n]*web-canary 20 -> web-stable 100, web-canary 0\n`)
	ns.Await("the whole history", func() error {
		if out := ns.Operate("status", "web", "--as", user); !want.MatchString(out.Stdout) {
			return fmt.Errorf("status prints:\n%s%s", out.Stdout, out.Stderr)
		}
		return nil
	})
}

func TestTheOnCallRoleIsEnoughForStatusDoctorAndAbortOnEveryRouter(t *testing.T) {
	controller, ns := isolated(t)
	// IngressRoutes compete across namespaces, and another test has the host of web.
	onTraefik := strings.Replace(traefikObjects("web", stableAlone("web")), hostRule("web"), hostRule(ns.Name), 1)
	objects := []string{publicIngress, meshService, officeIngress, onTraefik}
	for _, kind := range routeKinds {
		objects = append(objects, harness.RouteYAML(kind, "web", "[{name: main, backendRefs: "+webBackends+"}]"))
	}
	blocks := allBlocks + "\n" + allKindsBlock + traefikBlockWithRoute("web")
	web := installOnGateway(ns, harness.App{Plugin: blocks, Routing: betaRoute, Steps: betaSteps}, objects...)
	web.Release("web:v2")
	web.AwaitPaused(2)
	awaitAllKindsAt(ns, 20)
	user, home := ns.OnCall(), "--controller-namespace="+ns.ControllerHome().Name
	for _, args := range [][]string{{"status", "web"}, {"doctor", "web", home, "-o", "json"}} {
		ns.Await(args[0]+" to tell the user all that it tells an administrator", func() error {
			return harness.Equal(ns.Operate(append(args, "--as", user)...), ns.Operate(args...))
		})
	}
	expectOutput(t, ns.Operate("status", "-A", "--as", user), 0, ns.Name+" +web +Paused")

	controller.Kill()
	ns.Delete(harness.Ingress, officeCanary)
	out := ns.Operate("abort", "web", "--as", user)
	expectOutput(t, out, 0, "TraefikService .*web-canary 20 -> ", "IngressRoute .*removed route beta", "gets no traffic")
	expect(t, "its warnings", out.Stderr, "")
	awaitAllStable(ns)
	for _, kind := range routeKinds {
		ns.ExpectSplit(harness.Rule(kind, "web", 0), canaryAt(0))
	}
	web.AwaitEvent("AbortedByOperator", "by "+user)
}
