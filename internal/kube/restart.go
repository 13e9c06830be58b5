package kube

import (
	"net/http"
	"net/url"
	"sync/atomic"
	"time"
)

// startTime is how long after an outage an API server may still be starting.
const startTime = time.Minute

// restartTransport keeps a restart of the API server from looking like a loss of rights.
// Until it has read the roles, an API server answers 403 to everything.
type restartTransport struct {
	next   http.RoundTripper
	readyz *url.URL
	// failedAt is when a request last had no answer.
	failedAt atomic.Pointer[time.Time]
}

// RoundTrip turns a 403 into a 503 while the API server is not ready. client-go then tries again by itself.
func (t *restartTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(request)
	if err != nil && request.Context().Err() == nil {
		t.failedAt.Store(new(time.Now()))
	}
	failedAt := t.failedAt.Load()
	if err != nil || response.StatusCode != http.StatusForbidden || failedAt == nil || time.Since(*failedAt) > startTime {
		return response, err
	}
	probe := &http.Request{Method: http.MethodGet, URL: t.readyz, Header: http.Header{}}
	if answer, err := t.next.RoundTrip(probe.WithContext(request.Context())); err == nil {
		defer answer.Body.Close()
		if answer.StatusCode == http.StatusOK {
			return response, nil
		}
	}
	defer response.Body.Close()
	header := http.Header{"Retry-After": {"1"}}
	return &http.Response{StatusCode: http.StatusServiceUnavailable, Header: header, Body: http.NoBody}, nil
}
