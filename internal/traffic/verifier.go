package traffic

import (
	"context"
	"time"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

// Verifier is a Router that can tell whether its data plane has applied what the objects hold. A weight is verified
// once every Verifier of the Rollout agrees.
type Verifier interface {
	// Verify runs in the background, so it may wait for a look-up. It must use
	// only evidence from env.NotBefore or later. When it cannot find out, the answer is Pending.
	Verify(ctx context.Context, in *Intent, env Env) Verification
	// Verifies is false if verification is turned off, or while the data plane is known not to answer. The router is then
	// treated as no Verifier. It never blocks.
	Verifies() bool
}

// QuickVerifier is a Verifier whose data plane often answers within moments, so that a call may wait for it.
// Only Gateway API's is. It is apart from Verifier because waiting for a slow one, such as AWS, would tie up the
// controller's workers.
type QuickVerifier interface {
	Verifier
	// AnswerTime is how long a call may wait for the answer after a write.
	AnswerTime() time.Duration
}

// PromotionGate is a Router whose return to stable must wait after a promotion,
// until its data plane sends stable's traffic to the new pods.
type PromotionGate interface {
	// StableReady reports whether it does so, under the contract of Verifier.Verify.
	StableReady(ctx context.Context, in *Intent, env Env) Verification
	// RegistrationTime is how long to wait before the first call of StableReady.
	RegistrationTime(ctx context.Context, in *Intent, read Reader) time.Duration
}

// VerificationState is a Verifier's answer. A greater one is more favourable.
type VerificationState int

// The states of a verification. The zero value is Pending, so a verifier that forgets to answer verifies nothing.
const (
	Rejected   VerificationState = iota - 1 // the data plane has refused the objects as they are
	Pending                                 // it may come true by itself
	Unverified                              // the data plane has not answered in time, and is no longer waited for
	Verified
)

func (s VerificationState) String() string {
	return [...]string{"rejected", "pending", "unverified", "verified"}[s-Rejected]
}

// Final reports whether the wait is over.
func (s VerificationState) Final() bool { return s >= Unverified }

// Verification is the result of asking a data plane once.
type Verification struct {
	State VerificationState
	// Reason says why it is not verified, with the object and the remedy.
	Reason error
	// Poll asks to be called again soon. Without it, the next call follows a change to one of the Rollout's objects.
	Poll bool
	// Timeout, if set, is how long after the write Pending becomes Unverified.
	Timeout time.Duration
}

// And returns the less favourable of two answers. Of two that are pending, that is the one that waits longer.
func (v Verification) And(other Verification) Verification {
	poll := v.Poll || other.Poll
	waitsLonger := v.Timeout > 0 && (other.Timeout == 0 || other.Timeout > v.Timeout)
	if other.State < v.State || other.State == v.State && waitsLonger {
		v = other
	}
	v.Poll = poll
	return v
}

// Polled returns Verified for a nil reason. Otherwise it returns Pending, and asks to be called again soon.
func Polled(reason error) Verification {
	if reason == nil {
		return Verification{State: Verified}
	}
	return Verification{State: Pending, Reason: reason, Poll: true}
}

// Env is what a Verifier reads objects with, and how fresh and how urgent its look-ups are.
type Env struct {
	Reader
	Lister
	// NotBefore is the earliest start of a shared look-up that may be used.
	NotBefore time.Time
	Priority  Priority
}

// Priority orders the reads from AWS, which share one rate limit. It has no effect on Kubernetes requests.
type Priority int

// The priorities, from the highest.
const (
	Awaited     Priority = iota // a Rollout waits for the answer
	Refresh                     // it keeps the status of an update fresh
	IdleRefresh                 // it keeps the status of a Rollout at rest fresh
)

// Lister gives all objects of a kind in a namespace, from a look-up begun no
// earlier than notBefore. A kind that the cluster lacks has none.
type Lister interface {
	List(ctx context.Context, kind *Kind, namespace string, notBefore time.Time) ([]resource.Object, error)
}
