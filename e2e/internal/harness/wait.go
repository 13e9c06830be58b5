package harness

import (
	"fmt"
	"reflect"
	"time"
)

const (
	// patience bounds every wait. Only a failing test uses it up, and on two busy cores a watch can lag a minute.
	patience = 3 * time.Minute
	// A long wait polls less often, or the polls would take half of the API server's time.
	pollInterval, longestPollInterval = 100 * time.Millisecond, time.Second
)

// TB is the part of testing.TB that the harness needs. Fatalf must not return.
type TB interface {
	Name() string
	Helper()
	Cleanup(f func())
	Failed() bool
	Logf(format string, args ...any)
	Fatalf(format string, args ...any)
}

func must(t TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// poll returns nil as soon as check does, or else check's last error.
func poll(check func() error) error {
	for start := time.Now(); ; time.Sleep(min(pollInterval+time.Since(start)/5, longestPollInterval)) {
		if err := check(); err == nil || time.Since(start) > patience {
			return err
		}
	}
}

// Await waits until check returns nil. Its error says what it saw instead.
func (ns *Namespace) Await(what string, check func() error) {
	ns.t.Helper()
	if err := poll(func() error {
		must(ns.t, ns.controller.checkShared())
		return check()
	}); err != nil {
		ns.t.Fatalf("waited %s for %s: %v", patience, what, err)
	}
}

// Equal returns an error that shows both values unless they are deeply equal. It is made for Await.
func Equal[T any](got, want T) error {
	if !reflect.DeepEqual(got, want) {
		return fmt.Errorf("got %+v, want %+v", got, want)
	}
	return nil
}
