package conformance

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/harness"
)

// loadInterval is far below the 2 s for which Traefik keeps a configuration.
const loadInterval = 10 * time.Millisecond

// Load sends one request over and over, and never tries a failed one again.
type Load struct {
	traefik *Traefik
	request Request
	stop    func()

	mu       sync.Mutex
	images   []string // of the answers, in order
	failures []string
	failedAt []time.Time
}

// StartLoad waits until a request is answered, and then repeats it until Stop or the end of the test.
func (tr *Traefik) StartLoad(request Request) *Load {
	tr.t.Helper()
	tr.ns.Await(fmt.Sprintf("a first answer to %+v", request), func() error {
		_, err := tr.Send(request)
		return err
	})
	ctx, cancel := context.WithCancel(tr.t.Context())
	var running sync.WaitGroup
	load := &Load{traefik: tr, request: request, stop: func() {
		cancel()
		running.Wait()
	}}
	running.Go(func() { load.run(ctx) })
	tr.t.Cleanup(load.stop)
	return load
}

func (l *Load) run(ctx context.Context) {
	ticker := time.NewTicker(loadInterval)
	defer ticker.Stop()
	for ; ctx.Err() == nil; <-ticker.C {
		answer, err := l.traefik.Send(l.request)
		l.mu.Lock()
		if err != nil {
			l.failures = append(l.failures, fmt.Sprintf("%s %v", time.Now().Format("15:04:05.000"), err))
			l.failedAt = append(l.failedAt, time.Now())
		} else {
			l.images = append(l.images, answer.Image)
		}
		l.mu.Unlock()
	}
}

// AwaitImages waits until the latest answers, all given after this call, come from images in exactly these numbers.
// Other requests to the same rule would take some of the turns.
func (l *Load) AwaitImages(want harness.Split) {
	l.traefik.t.Helper()
	before := len(l.answers())
	l.traefik.ns.Await(fmt.Sprintf("the revisions that answer %+v", l.request), func() error {
		since := l.answers()[before:]
		got := harness.Split{}
		for _, image := range since[max(0, len(since)-total(want)):] {
			got[image]++
		}
		return harness.Equal(got, want)
	})
}

func (l *Load) answers() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clip(l.images)
}

// AwaitFailure waits until the latest failed request has an error that holds a text.
func (l *Load) AwaitFailure(text string) {
	l.traefik.t.Helper()
	l.traefik.ns.Await("a request to fail with "+text, func() error {
		failures := l.Failures()
		if len(failures) == 0 {
			return errors.New("none has failed")
		}
		if latest := failures[len(failures)-1]; !strings.Contains(latest, text) {
			return fmt.Errorf("the latest failure is %q", latest)
		}
		return nil
	})
}

// Failures returns the time and error of each request that has failed so far.
func (l *Load) Failures() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clip(l.failures)
}

// Outage ends the load, and returns the time from its first failed request to its last.
func (l *Load) Outage() time.Duration {
	l.stop()
	if len(l.failedAt) == 0 {
		return 0
	}
	return l.failedAt[len(l.failedAt)-1].Sub(l.failedAt[0])
}

// Stop ends the load, and fails the test if any request has failed.
func (l *Load) Stop() {
	t := l.traefik.t
	t.Helper()
	l.stop()
	failures := l.Failures()
	sent := len(l.answers()) + len(failures)
	if len(failures) > 0 {
		t.Errorf("%d of %d requests %+v failed, from %s to %s", len(failures), sent, l.request,
			failures[0], failures[len(failures)-1])
		return
	}
	t.Logf("none of %d requests failed", sent)
}
