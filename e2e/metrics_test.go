package e2e

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/conformance"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/fakeaws"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/harness"
)

func TestMetricsShowWeightsRepairsFaultsHoldsAndAWS(t *testing.T) {
	t.Parallel()
	address := freeAddress(t)
	ns := cluster.StartController(t, harness.ControllerOptions{PluginArgs: []string{"--metrics-addr=" + address}}).Namespace(t)
	web := ns.Install(harness.App{Plugin: allBlocks, Steps: twoPauses, Canary: `dynamicStableScale: true`}, publicIngress, meshService,
		officeIngress)
	awaitAboveZero := func(series ...string) {
		for _, prefix := range series {
			ns.Await(prefix+" to be above zero", func() error { return harness.Equal(scrape(t, address, prefix) > 0, true) })
		}
	}

	lb := ns.LoadBalancer("public")
	lb.Set(fakeaws.Behaviour{Throttled: true})
	web.Release("web:v2")
	awaitAboveZero("holds_total", "aws_calls_total", "aws_throttles_total")
	lb.Set(fakeaws.Behaviour{})
	web.AwaitPaused(1)
	for _, router := range []string{"alb", "istio", "nginx"} {
		expect(t, "weight on "+router,
			scrape(t, address, fmt.Sprintf(`canary_weight{namespace=%q,rollout="web",router=%q}`, ns.Name, router)), 20)
	}
	awaitAboveZero(`calls_total{method="SetWeight"}`, `calls_total{method="VerifyWeight"}`, `writes_total{kind="Ingress"}`,
		`writes_total{kind="VirtualService"}`)
	expect(t, "errors", scrape(t, address, "errors_total"), 0)
	expect(t, "timed calls", scrape(t, address, `call_duration_seconds_bucket{method="SetWeight",le="+Inf"}`) > 0, true)
	expect(t, "queues have a depth", len(samples(t, address, `queue_depth{queue="`)) > 0, true)
	expect(t, "panics are counted", len(samples(t, address, "panics_total")) > 0, true)
	expect(t, "panics", scrape(t, address, "panics_total"), 0)

	// A reconcile that was coming anyway repairs without being counted.
	ns.Await("a counted repair", func() error {
		ns.Apply(meshService)
		ns.AwaitSplit(harness.Istio("mesh", "main"), canaryAt(20))
		return harness.Equal(scrape(t, address, `drift_repairs_total{kind="VirtualService"}`) > 0, true)
	})
	ns.Delete(harness.VirtualService, "mesh")
	awaitAboveZero(`errors_total{method="SetWeight"}`)

	ns.Delete(harness.RolloutKind, "web")
	ns.Await("the Rollout's series to go", func() error { return harness.Equal(scrape(t, address, "canary_weight"), 0) })
}

func TestMetricsShowWhichRolloutIsBlockedAndSinceWhen(t *testing.T) {
	address := freeAddress(t)
	_, ns := isolated(t, "--metrics-addr="+address)
	h := promotionHold(t, ns)
	expectBlocked := func(reason string, block, unblock func()) {
		const name = "rollout_blocked_since_timestamp_seconds"
		series := fmt.Sprintf(`%s{namespace=%q,reason=%q,rollout="web"}`, name, ns.Name, reason)
		start := time.Now().Unix()
		block()
		ns.Await(series, func() error { return harness.Equal(len(samples(t, address, series)), 1) })
		if since := int64(scrape(t, address, series)); since < start || since > time.Now().Unix() {
			t.Errorf("%s is %d, and the cause began at %d", series, since, start)
		}
		unblock()
		ns.Await(series+" to go", func() error { return harness.Equal(samples(t, address, name), nil) })
	}
	expectBlocked("RoutingFailed", func() { h.web.Configure("typo: true") }, func() { h.web.Configure("typo: null") })
	expectBlocked("AwaitingTargets", h.web.Promote, h.cure)
}

func TestMetricsShowTheWeightAfterARestartAndTheTimeOfAnAbort(t *testing.T) {
	address := freeAddress(t)
	controller, ns := isolated(t, "--metrics-addr="+address)
	other := ns.Install(harness.App{Name: "other", Plugin: "nginx: {stableIngress: other}"},
		harness.NGINXIngressYAML("other", "other-stable"))
	web := midCanary(ns)
	// Stable needs four pods for its share, so the controller sets no weight.
	limitStable(ns, 3)
	web.Poke()
	controller.KillPlugin()
	other.Poke()
	ns.Await("the new plugin to serve metrics", func() error {
		connection, err := new(net.Dialer).DialContext(t.Context(), "tcp", address)
		if err != nil {
			return err
		}
		return connection.Close()
	})
	labels := fmt.Sprintf(`{namespace=%q,rollout="web"`, ns.Name)
	ns.Await("the weight on each router", func() error {
		return harness.Equal(samples(t, address, "canary_weight"+labels), []float64{20, 20, 20})
	})

	web.Abort()
	awaitAllStable(ns)
	ns.Await("the abort's time", func() error { return harness.Equal(len(samples(t, address, "last_abort_duration_seconds"+labels)), 1) })
	web.AwaitAborted()
	web.Poke()
	expect(t, "timed aborts", scrape(t, address, `abort_duration_seconds_bucket{le="+Inf"}`), 1)
}

// freeAddress finds a port on loopback for the plugin's metrics.
func freeAddress(t *testing.T) string {
	t.Helper()
	return fmt.Sprint("127.0.0.1:", conformance.FreePort(t))
}

// scrape sums the plugin's series that begin with a prefix.
func scrape(t *testing.T, address, prefix string) (sum float64) {
	t.Helper()
	for _, value := range samples(t, address, prefix) {
		sum += value
	}
	return sum
}

// samples returns the values of the plugin's series that begin with a prefix.
func samples(t *testing.T, address, prefix string) (values []float64) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+address+"/metrics", nil)
	if err != nil {
		t.Fatal(err)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		t.Fatalf("%s: %v", response.Status, err)
	}
	for line := range strings.Lines(string(text)) {
		if strings.HasPrefix(line, "lanekeeper_"+prefix) {
			value, err := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndex(line, " "):]), 64)
			if err != nil {
				t.Fatal(err)
			}
			values = append(values, value)
		}
	}
	return values
}
