package traffic

import (
	"errors"
	"fmt"
	"slices"
)

var (
	// ErrNotFound marks an error whose object does not exist.
	ErrNotFound = errors.New("not found")
	// ErrTransient marks a request that failed for a cause that may be temporary.
	ErrTransient = errors.New("failed")
	// ErrForbidden marks a request that the API server does not allow.
	ErrForbidden = errors.New("forbidden")
	// ErrCannotAsk marks a data plane that cannot be queried. That lasts, so each such error is reported only once.
	ErrCannotAsk = errors.New("cannot be asked")
	// ErrClaimed marks a destination or subset that another Rollout owns.
	ErrClaimed = errors.New("is claimed")
	// ErrNoMatch marks a search that finds no object, as by a label selector.
	ErrNoMatch = errors.New("there is no")
	// ErrNoConsent marks an object that does not allow Rollouts of another namespace to write it.
	ErrNoConsent = errors.New("it gives no consent")
)

// ObjectError is an error for users: it names the object, the cause and the remedy.
type ObjectError struct { //nolint:errname // It is the project's word for this.
	Ref    Ref
	Cause  error
	Remedy string
}

func (f *ObjectError) Error() string { return fmt.Sprintf("%s: %v; %s", f.Ref, f.Cause, f.Remedy) }

func (f *ObjectError) Unwrap() error { return f.Cause }

// Errorf returns an error about this object, which WithHint completes. The format may wrap with %w.
func (r Ref) Errorf(format string, args ...any) *ObjectError {
	return &ObjectError{Ref: r, Cause: fmt.Errorf(format, args...)}
}

// WithHint completes an error with its remedy.
func (f *ObjectError) WithHint(format string, args ...any) error {
	f.Remedy = fmt.Sprintf(format, args...)
	return f
}

// NotFound returns the error for an object that does not exist.
func (r Ref) NotFound() error {
	return r.Errorf("%w", ErrNotFound).WithHint("create it, or correct its name in the Rollout")
}

// Flatten lists the errors that errors.Join put together, each message once.
func Flatten(errs ...error) []error {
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
func Join(errs ...error) error { return errors.Join(Flatten(errs...)...) }

// Without returns the parts of a joined error that do not wrap the target, or nil.
func Without(err, target error) error {
	return errors.Join(slices.DeleteFunc(Flatten(err), func(part error) bool { return errors.Is(part, target) })...)
}
