package traffic

import (
	"errors"
	"fmt"
)

var (
	// ErrMissing marks a fault whose object does not exist.
	ErrMissing = errors.New("not found")
	// ErrUnanswered marks a request that failed for a cause that may pass.
	ErrUnanswered = errors.New("failed")
	// ErrForbidden marks a request that the API server does not allow.
	ErrForbidden = errors.New("forbidden")
)

// Fault is an error for users: it names the object, the cause and the remedy.
type Fault struct { //nolint:errname // It is the project's word for this.
	Ref    Ref
	Cause  error
	Remedy string
}

func (f *Fault) Error() string { return fmt.Sprintf("%s: %v; %s", f.Ref, f.Cause, f.Remedy) }

func (f *Fault) Unwrap() error { return f.Cause }

// Faultf begins a fault of this object. The format may wrap with %w.
func (r Ref) Faultf(format string, args ...any) *Fault {
	return &Fault{Ref: r, Cause: fmt.Errorf(format, args...)}
}

// Fix completes a fault with its remedy.
func (f *Fault) Fix(format string, args ...any) error {
	f.Remedy = fmt.Sprintf(format, args...)
	return f
}

// Missing is the fault of an object that does not exist.
func (r Ref) Missing() error {
	return r.Faultf("%w", ErrMissing).Fix("create it, or correct its name in the Rollout")
}

// Faults lists the errors that errors.Join put together, each message once.
func Faults(errs ...error) []error {
	var flat []error
	seen := map[string]bool{}
	var add func(error)
	add = func(err error) {
		if joined, ok := err.(interface{ Unwrap() []error }); ok {
			for _, part := range joined.Unwrap() {
				add(part)
			}
		} else if err != nil && !seen[err.Error()] {
			seen[err.Error()] = true
			flat = append(flat, err)
		}
	}
	for _, err := range errs {
		add(err)
	}
	return flat
}

// Join is errors.Join without repeats.
func Join(errs ...error) error { return errors.Join(Faults(errs...)...) }

// ArmGone is the warning for an experiment whose Service does not exist.
func ArmGone(service Ref) error {
	return service.Faultf("the experiment's Service does not exist, so stable takes its share").Fix("check the Experiment")
}
