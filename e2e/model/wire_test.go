package model

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"path"
	"strings"
	"sync"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// fault is what happens to the engine's writes of one object.
type fault string

const (
	conflict fault = "conflict"    // someone else really writes it just before each of our first two
	refuse   fault = "refusal"     // all are refused, dry runs too
	fail     fault = "failure"     // a dry run passes, and all others fail
	lose     fault = "lost answer" // the first is stored, and answered with an error
	crash    fault = "crash"       // the engine dies as it sends one
)

func (f fault) blocks() bool { return f == refuse || f == fail || f == crash }

// wire lies between one engine and the API server.
type wire struct {
	next http.RoundTripper
	// meddle makes a foreign write to an object.
	meddle func(name string)
	// flying is held by each write, so that none lands after a kill.
	flying  sync.RWMutex
	delayed atomic.Pointer[delay]
	watches watches

	mu     sync.Mutex
	faults map[string]fault
	met    map[string]int
	writes []string
	dead   bool
}

// delay keeps some requests on the wire until it is lifted.
type delay struct {
	matches func(*http.Request) bool
	met     atomic.Bool
	lifted  context.Context
	lift    context.CancelFunc
}

func (w *wire) delay(ctx context.Context, matches func(*http.Request) bool) *delay {
	d := &delay{matches: matches}
	d.lifted, d.lift = context.WithCancel(ctx)
	w.delayed.Store(d)
	return d
}

// arm sets the faults by object, and returns the objects written and the faults met since the last call.
func (w *wire) arm(faults map[string]fault) (writes []string, met []fault) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for name := range w.met {
		met = append(met, w.faults[name])
	}
	writes, w.writes, w.faults, w.met = w.writes, nil, faults, map[string]int{}
	return writes, met
}

func (w *wire) kill() {
	w.flying.Lock()
	defer w.flying.Unlock()
	w.mu.Lock()
	defer w.mu.Unlock()
	w.dead = true
}

func (w *wire) RoundTrip(request *http.Request) (*http.Response, error) {
	if d := w.delayed.Load(); d != nil && d.matches(request) {
		d.met.Store(true)
		<-d.lifted.Done()
	}
	name := written(request)
	if name != "" {
		w.flying.RLock()
		defer w.flying.RUnlock()
	}
	switch w.decide(name, request.URL.Query().Has("dryRun")) {
	case conflict:
		w.meddle(name)
	case refuse:
		return answer(http.StatusForbidden, metav1.StatusReasonForbidden), nil
	case fail, crash:
		return answer(http.StatusInternalServerError, metav1.StatusReasonInternalError), nil
	case lose:
		response, err := w.next.RoundTrip(request)
		if err != nil {
			return nil, err
		}
		return answer(http.StatusGatewayTimeout, metav1.StatusReasonTimeout), response.Body.Close()
	}
	return w.watches.roundTrip(w.next, request)
}

func (w *wire) decide(name string, dryRun bool) fault {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.dead {
		return crash
	} else if name == "" {
		return ""
	}
	w.writes = append(w.writes, name)
	f := w.faults[name]
	if f == "" || dryRun && f != conflict && f != refuse || f == conflict && w.met[name] >= 2 || f == lose && w.met[name] >= 1 {
		return ""
	}
	w.met[name]++
	w.dead = f == crash
	return f
}

// written names the routed object that a request writes, if it does. Relinquishing
// fields does not count: it changes no route, and comes by itself a second later.
func written(request *http.Request) string {
	if request.Method == http.MethodGet || !strings.Contains(request.URL.Path, "/networking.") {
		return ""
	}
	var sent metav1.PartialObjectMetadata
	body, err := request.GetBody()
	if err != nil || json.NewDecoder(body).Decode(&sent) != nil {
		panic("a write with no object")
	}
	switch {
	case request.Method == http.MethodPost:
		return sent.Name
	case sent.ManagedFields != nil:
		return ""
	}
	return path.Base(request.URL.Path)
}

func answer(code int32, reason metav1.StatusReason) *http.Response {
	return &http.Response{
		StatusCode: int(code), Header: http.Header{"Content-Type": {"application/json"}},
		Body: io.NopCloser(strings.NewReader(text(failure(code, reason)))),
	}
}

func failure(code int32, reason metav1.StatusReason) metav1.Status {
	return metav1.Status{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"},
		Status:   metav1.StatusFailure, Code: code, Reason: reason, Message: "injected",
	}
}
