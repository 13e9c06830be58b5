package traffic

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

// Severity is what a check's finding does to an update.
type Severity int

// The severities.
const (
	// Warning is for harm that the objects leave open.
	Warning Severity = iota
	// Refusal is for a write that would fail requests, take other people's, drop a login, be rejected, or give the
	// canary none. It never stops a decrease, and it is only a warning about an object that needs no change.
	Refusal
)

func (s Severity) String() string { return [...]string{"warning", "refusal"}[s] }

// Check inspects the planned change of one object for one way in which a proxy would not serve it as it is written. A
// checks.RolloutCheck inspects a whole Rollout instead, and can only warn.
type Check struct {
	// ID never changes, since users name it in ignoreChecks.
	ID       string
	Severity Severity
	// ProtectsOthers keeps ignoreChecks from turning it off on another namespace's object, without the owner's consent.
	ProtectsOthers bool
	// StopsPromotion makes a refusal hold past the last step, even if the object has its full weight already.
	StopsPromotion bool
	// Summary is a sentence or two for the manual, in Markdown: what is found, and why it matters.
	Summary string
	// When, if set, says which changes the check is about, such as those that Subject.ServesCanary accepts.
	When func(s Subject) bool
	// Find returns an ObjectError, several joined, or nil. It may also return the error of a read.
	// A forbidden read becomes a warning. If the error is transient, a refusal makes the write wait.
	Find func(ctx context.Context, s Subject) error
}

// On returns a check that several routers share, with the id and the Find of one of them.
func (c Check) On(id string, find func(ctx context.Context, s Subject) error) Check {
	c.ID, c.Find = id, find
	return c
}

// Only returns the check for the changes that when accepts.
func (c Check) Only(when func(s Subject) bool) Check {
	c.When = when
	return c
}

// Checker is a Router that has checks. They run on every plan of each of its targets, so they must be cheap.
type Checker interface {
	// Checks gives the same checks for any config, also for the router's zero value.
	// Those of one call judge one subject in turn, so they may share their work.
	Checks() []Check
}

// HeaderMatcher is a Router whose header routes can name several headers.
type HeaderMatcher interface {
	SeveralHeaders() HeaderMeaning
}

// HeaderMeaning is which of a step's headers a request must have.
type HeaderMeaning int

// The meanings.
const (
	NoHeaderRoutes HeaderMeaning = iota
	AllHeaders
	AnyHeader
)

// Subject is a planned change, as a check sees it.
type Subject struct {
	Intent *Intent
	// Object has the planned weights in its Doc, and none of the Rollout's header and mirror routes.
	Object
	// Live is the object as it is stored, or nil. Next is what would be written.
	Live, Next resource.Object
	// Routes are the header and mirror routes that were planned.
	Routes    []ManagedRoute
	Direction Direction
	Splits    []Split
	// Sticky is true while the Rollout divides its visitors and has sessionAffinity, whatever this router can do.
	Sticky bool
	Reader
}

// ServesCanary reports whether the canary is to get requests. Until then, most checks spare their reads.
func (s Subject) ServesCanary() bool { return s.Intent.Weight > 0 || s.HasRoutes() }

// HasRoutes reports whether header, mirror or cookie routes were planned.
func (s Subject) HasRoutes() bool { return len(s.Routes) > 0 }

// HasAffinity reports whether cookie routes were planned.
func (s Subject) HasAffinity() bool { return AffinityOf(s.Routes) != nil }

// Finding is what a check has found.
type Finding struct {
	ID  string
	Err error
}

func (f *Finding) Error() string { return fmt.Sprintf("%v [%s]", f.Err, f.ID) }
func (f *Finding) Unwrap() error { return f.Err }

// RouteError marks a refusal that is about one header or mirror route. If the
// object has that route already, it is taken away, and only the next plan is refused.
type RouteError struct {
	Route string
	Err   error
}

func (e *RouteError) Error() string { return e.Err.Error() }
func (e *RouteError) Unwrap() error { return e.Err }

// UncertainError marks a finding that is only a warning, whatever the severity of its check.
type UncertainError struct{ Err error }

func (e *UncertainError) Error() string { return e.Err.Error() }
func (e *UncertainError) Unwrap() error { return e.Err }

// WarnUnless joins some findings, and makes them warnings unless the objects show that the harm is certain.
func WarnUnless(certain bool, findings ...error) error {
	findings = Flatten(findings...)
	for i, err := range findings {
		if !certain {
			findings[i] = &UncertainError{err}
		}
	}
	return errors.Join(findings...)
}

// Findings gives each part of a check's result its id. unread is a read that may succeed later.
func Findings(id string, result error) (findings []error, unread error) {
	for _, err := range Flatten(result) {
		_, aboutRoute := errors.AsType[*RouteError](err)
		read, isRead := errors.AsType[*ObjectError](err)
		switch {
		case errors.Is(err, ErrTransient):
			unread = err
		case errors.Is(err, ErrForbidden) && isRead && !aboutRoute:
			findings = append(findings, &Finding{ID: id, Err: WarnUnless(false, read.Ref.
				Errorf("reading it is not allowed, so a check is incomplete").WithHint("%s", read.Ref.Kind.GrantToRead()))})
		case aboutRoute || !errors.Is(err, ErrForbidden) && !errors.Is(err, ErrNotFound):
			findings = append(findings, &Finding{ID: id, Err: err})
		}
	}
	return findings, unread
}

// GrantToRead is the remedy for a check that may not read the kind.
func (k *Kind) GrantToRead() string {
	at := schema.FromAPIVersionAndKind(k.APIVersion, k.Name).GroupVersion().WithResource(k.Resource)
	return "grant get, list and watch on " + at.GroupResource().String()
}
