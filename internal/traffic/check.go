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
	// Warning is for a problem that the objects make possible but not certain. The update goes on.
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
	// ProtectsOthers makes it run despite ignoreChecks on another namespace's object, unless the owner gives consent.
	ProtectsOthers bool
	// StopsPromotion makes it refuse after the last step too, even if the object has its full weight already.
	StopsPromotion bool
	// Summary is one short sentence for the manual, in Markdown, that says what it finds.
	Summary string
	// When, if set, limits the check to the changes for which it returns true, as Subject.ServesCanary does.
	When func(s Subject) bool
	// Find returns an ObjectError, several joined, or nil. It may also return the error of a read. A forbidden read
	// becomes a warning. After a transient error, a check of severity Refusal makes the write wait.
	Find func(ctx context.Context, s Subject) error
}

// On returns a copy of a shared check, with one router's id and Find.
func (c Check) On(id string, find func(ctx context.Context, s Subject) error) Check {
	c.ID, c.Find = id, find
	return c
}

// Only returns a copy of the check with this When.
func (c Check) Only(when func(s Subject) bool) Check {
	c.When = when
	return c
}

// Checker is a Router that has checks. They run on every plan of each of its targets, so they must be cheap.
type Checker interface {
	// Checks returns the same checks for any config, also for the router's zero value. The checks from one call run one
	// after another on one Subject, so they may share what they have read or parsed.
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
	// Sticky is true while the Rollout has sessionAffinity and both versions get traffic, even if this
	// router cannot match cookies.
	Sticky bool
	Reader
}

// ServesCanary reports whether the canary is to get requests. Most checks do not run, or read anything, until then.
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

// RouteError marks a refusal that is about one header or mirror route. If the object has that route already, this plan
// removes it and the next one is refused.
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

// WarnUnless joins findings. Unless certain is true, it marks each as only a warning.
func WarnUnless(certain bool, findings ...error) error {
	findings = Flatten(findings...)
	for i, err := range findings {
		if !certain {
			findings[i] = &UncertainError{err}
		}
	}
	return errors.Join(findings...)
}

// Findings splits the result of a check's Find into findings that carry its id. A forbidden read becomes a warning,
// and a missing object is no finding. unread is the error of a read that may succeed later.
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

// GrantToRead returns the remedy for a check that may not read the kind.
func (k *Kind) GrantToRead() string {
	at := schema.FromAPIVersionAndKind(k.APIVersion, k.Name).GroupVersion().WithResource(k.Resource)
	return "grant get, list and watch on " + at.GroupResource().String()
}
