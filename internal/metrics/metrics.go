// Package metrics counts what the plugin does, for Prometheus.
package metrics

import (
	"fmt"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

func counter(name, help string, labels ...string) *prometheus.CounterVec {
	return promauto.NewCounterVec(prometheus.CounterOpts{Namespace: "lanekeeper", Name: name, Help: help}, labels)
}

func gauge(name, help string, labels ...string) *prometheus.GaugeVec {
	return promauto.NewGaugeVec(prometheus.GaugeOpts{Namespace: "lanekeeper", Name: name, Help: help}, labels)
}

func histogram(name, help string, labels ...string) *prometheus.HistogramVec {
	seconds := []float64{0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300}
	options := prometheus.HistogramOpts{Namespace: "lanekeeper", Name: name, Help: help, Buckets: seconds}
	return promauto.NewHistogramVec(options, labels)
}

// The metrics that have a series for each Rollout.
var (
	Weight = gauge("canary_weight", "The canary's weight in a router's objects, out of maxTrafficWeight.",
		"namespace", "rollout", "router")
	BlockedSince = gauge("rollout_blocked_since_timestamp_seconds", "Since when a Rollout's routing has failed or waited.",
		"namespace", "rollout", "reason")
	LastAbortDuration = gauge("last_abort_duration_seconds", "How long a Rollout's last abort took to reach weight 0.",
		"namespace", "rollout")
)

// AbortDuration counts from the moment that the plugin sees an abort.
var AbortDuration = histogram("abort_duration_seconds", "How long aborts took to reach weight 0.").WithLabelValues()

// The metrics of the whole process.
var (
	Calls        = counter("calls_total", "Calls from the controller.", "method")
	CallDuration = histogram("call_duration_seconds", "How long calls from the controller took.", "method")
	Errors       = counter("errors_total", "Calls that met an error. Holds are not counted.", "method")
	Panics       = counter("panics_total", "Panics that were recovered. Each is a bug.").WithLabelValues()
	QueueDepth   = gauge("queue_depth", "Work items that wait for a worker.", "queue")
	Writes       = counter("writes_total", "Stored writes.", "kind")
	Conflicts    = counter("conflicts_total", "Writes that met a newer version of their object.", "kind")
	DriftRepairs = counter("drift_repairs_total", "Repairs of an object that someone else changed.", "kind")
	Holds        = counter("holds_total", "Holds begun.", "reason")
	AWSCalls     = counter("aws_calls_total", "Calls to AWS.", "action")
	AWSThrottles = counter("aws_throttles_total", "Calls that AWS throttled.", "action")
)

// Forget removes a Rollout's series.
func Forget(namespace, rollout string) {
	for _, metric := range []*prometheus.GaugeVec{Weight, BlockedSince, LastAbortDuration} {
		metric.DeletePartialMatch(prometheus.Labels{"namespace": namespace, "rollout": rollout})
	}
}

// Serve answers on /metrics, and returns only with an error.
func Serve(address string) error {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.Handler())
	server := &http.Server{Addr: address, Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	return fmt.Errorf("cannot serve metrics (%w); give --metrics-addr a free address", server.ListenAndServe())
}
