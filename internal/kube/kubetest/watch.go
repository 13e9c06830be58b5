package kubetest

import (
	"context"
	"io"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

// ExpireWatches ends each open watch with 410 Gone, so that its client must list again.
func (s *Server) ExpireWatches() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.expiries++
	s.notify()
}

// PauseWatches keeps the watches open and holds their events back, until resume is called.
func (s *Server) PauseWatches() (resume func()) {
	s.setPaused(true)
	return func() { s.setPaused(false) }
}

func (s *Server) setPaused(paused bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.paused = paused
	s.notify()
}

// watch sends the changes after the request's resourceVersion, until ctx ends. The caller has the lock.
func (s *Server) watch(ctx context.Context, r Request) io.ReadCloser {
	version, _ := strconv.Atoi(r.Query.Get("resourceVersion"))
	next, expiries := max(0, version-1), s.expiries // next is an index into the history.
	body, events := io.Pipe()
	context.AfterFunc(ctx, func() { _ = events.Close() })
	send := func(kind string, object any) {
		_, _ = io.WriteString(events, resource.Text(resource.Object{"type": kind, "object": object})+"\n")
	}
	go func() {
		defer events.Close()
		for ctx.Err() == nil {
			s.mu.Lock()
			history, paused, expired, changed := s.history, s.paused, s.expiries != expiries, s.changed
			s.mu.Unlock()
			if expired {
				send("ERROR", statusOf(apierrors.NewResourceExpired("too old resource version")))
				return
			}
			for ; !paused && next < len(history); next++ {
				if c := history[next]; r.selects(c.objectKey, c.object) {
					send(c.kind, r.view(c.object))
				}
			}
			select {
			case <-changed:
			case <-ctx.Done():
			}
		}
	}()
	return body
}
