package model

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// watches can end an engine's watches of a resource, and refuse its lists. The zero value is ready for use.
type watches struct {
	mu      sync.Mutex
	streams []*stream
	outages map[string]*outage
}

// outage lasts from the end of a resource's watches until its lists are allowed again.
type outage struct{ refused, over bool }

// expire ends each watch of a resource with 410, and refuses lists and watches until allow.
func (w *watches) expire(resource string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.outages == nil {
		w.outages = map[string]*outage{}
	}
	w.outages[resource] = &outage{}
	for _, s := range w.streams {
		if s.resource == resource {
			s.expire()
		}
	}
}

func (w *watches) allow(resource string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.outages[resource].over = true
}

func (w *watches) hasExpired(resource string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.outages[resource] != nil
}

func (w *watches) hasRefused(resource string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.outages[resource].refused
}

func (w *watches) isOpen(resource string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.ContainsFunc(w.streams, func(s *stream) bool { return s.resource == resource && s.open.Err() == nil })
}

func (w *watches) refuse(resource string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	o := w.outages[resource]
	if o == nil || o.over {
		return false
	}
	o.refused = true
	return true
}

func (w *watches) roundTrip(next http.RoundTripper, request *http.Request) (*http.Response, error) {
	resource := path.Base(request.URL.Path)
	// A list of whole objects is a check's, and an increase rightly waits for that.
	watching := request.URL.Query().Has("watch") || strings.Contains(request.Header.Get("Accept"), "PartialObjectMetadata")
	if watching && w.refuse(resource) {
		return answer(http.StatusServiceUnavailable, metav1.StatusReasonServiceUnavailable), nil
	}
	if !request.URL.Query().Has("watch") {
		return next.RoundTrip(request)
	}

	s := &stream{resource: resource}
	s.open, s.close = context.WithCancel(request.Context())
	s.current, s.expire = context.WithCancel(s.open)
	request = request.Clone(s.current)
	// JSON has one event on each line, so another can follow any line.
	formats := strings.Split(request.Header.Get("Accept"), ",")
	formats = slices.DeleteFunc(formats, func(format string) bool { return !strings.Contains(format, "json") })
	request.Header.Set("Accept", strings.Join(formats, ","))
	response, err := next.RoundTrip(request)
	if err != nil {
		s.close()
		return nil, err
	}
	s.body, s.lines = response.Body, bufio.NewReader(response.Body)
	response.Body = s

	w.mu.Lock()
	defer w.mu.Unlock()
	w.streams = slices.DeleteFunc(w.streams, func(s *stream) bool { return s.open.Err() != nil })
	w.streams = append(w.streams, s)
	return response, nil
}

// stream is the body of one watch.
type stream struct {
	resource string
	// open ends when the engine closes the watch, and current when the watch expires.
	open, current context.Context
	close, expire context.CancelFunc

	body    io.Closer
	lines   *bufio.Reader
	unread  bytes.Buffer
	expired bool
}

func (s *stream) Read(p []byte) (int, error) {
	if s.unread.Len() > 0 {
		return s.unread.Read(p)
	}
	if s.expired {
		<-s.open.Done() // So a closed stream means that the engine has acted on the 410.
		return 0, io.EOF
	}
	line, err := s.lines.ReadBytes('\n')
	s.expired = s.current.Err() != nil && s.open.Err() == nil
	if s.expired {
		line = []byte(text(object{"type": "ERROR", "object": failure(http.StatusGone, metav1.StatusReasonExpired)}) + "\n")
	} else if len(line) == 0 {
		return 0, err
	}
	s.unread.Write(line)
	return s.unread.Read(p)
}

func (s *stream) Close() error {
	s.close()
	return s.body.Close()
}
