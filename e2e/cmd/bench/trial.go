package main

import (
	"fmt"
	"os"
	"runtime"
	"slices"
)

// trial is to one side of a row what testing.T is to a test.
type trial struct {
	name     string
	cleanups []func()
	err      error
}

// try runs do and then its clean-ups, and returns what Fatalf was told.
func try(name string, do func(*trial)) error {
	t := &trial{name: name}
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer func() {
			for _, cleanup := range slices.Backward(t.cleanups) {
				cleanup()
			}
		}()
		do(t)
	}()
	<-done
	return t.err
}

func (t *trial) Name() string     { return t.name }
func (*trial) Helper()            {}
func (t *trial) Cleanup(f func()) { t.cleanups = append(t.cleanups, f) }
func (t *trial) Failed() bool     { return t.err != nil }

func (t *trial) Logf(format string, args ...any) {
	fmt.Fprintf(os.Stderr, "%s: %s\n", t.name, fmt.Sprintf(format, args...))
}

func (t *trial) Fatalf(format string, args ...any) {
	t.err = fmt.Errorf("%s: %s", t.name, fmt.Sprintf(format, args...))
	runtime.Goexit()
}

func (t *trial) must(err error) {
	if err != nil {
		t.Fatalf("%v", err)
	}
}
