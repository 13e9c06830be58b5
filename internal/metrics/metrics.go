// Package metrics counts what the plugin does, for Prometheus.
package metrics

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

func counter(name, help string, labels ...string) *prometheus.CounterVec {
	return promauto.NewCounterVec(prometheus.CounterOpts{Namespace: "lanekeeper", Name: name, Help: help}, labels)
}

// The metrics. Only Weight has a series per Rollout.
var (
	Weight = promauto.NewGaugeVec(prometheus.GaugeOpts{
		Namespace: "lanekeeper", Name: "canary_weight", Help: "The canary weight that a router last took in full, out of maxTrafficWeight.",
	}, []string{"namespace", "rollout", "router"})
	Calls        = counter("calls_total", "Calls from the controller.", "method")
	Errors       = counter("errors_total", "Calls that met a fault. Holds are not counted.", "method")
	Writes       = counter("writes_total", "Stored writes.", "kind")
	Conflicts    = counter("conflicts_total", "Writes that met a newer version of their object.", "kind")
	DriftRepairs = counter("drift_repairs_total", "Times that a Rollout was woken to repair an object.", "kind")
	Holds        = counter("holds_total", "Holds begun.", "reason")
	AWSCalls     = counter("aws_calls_total", "Calls to AWS.", "action")
	AWSThrottles = counter("aws_throttles_total", "Calls that AWS throttled.", "action")
)

// Forget removes a Rollout's series.
func Forget(namespace, rollout string) {
	Weight.DeletePartialMatch(prometheus.Labels{"namespace": namespace, "rollout": rollout})
}

// Serve answers on /metrics, and returns only with an error.
func Serve(ctx context.Context, address string) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return fmt.Errorf("cannot serve metrics (%w); give --metrics-addr a free address", err)
	}
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.Handler())
	return (&http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}).Serve(listener)
}
