package plan

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/record"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// ConsentAnnotation lists the other namespaces whose Rollouts may write anything in an object that no other
// Rollout owns. "*" means all.
const ConsentAnnotation = "rollouts.argoproj.io/lanekeeper-allowed-namespaces"

// CrossNamespace says what a Rollout may write in another namespace's object, where ConsentAnnotation does not name
// the Rollout's namespace. A Rollout that loses consent can still lower its weight, remove its routes and abort.
type CrossNamespace int

// The values of --cross-namespace.
const (
	OwnServices CrossNamespace = iota // the share of its Services, where the object names them with their namespace
	Allow                             // anything
	Consent                           // nothing
)

// restricts reports whether the policy limits the Rollouts of a namespace on an object.
func (c CrossNamespace) restricts(namespace string, ref traffic.Ref, live resource.Object) bool {
	if c == Allow || ref.Namespace == namespace {
		return false
	}
	allowed := strings.Fields(strings.ReplaceAll(resource.Annotation(live, ConsentAnnotation), ",", " "))
	return !slices.Contains(allowed, namespace) && !slices.Contains(allowed, "*")
}

// newDraft begins a draft that is restricted where the policy OwnServices asks for that.
func (p Planner) newDraft(ref traffic.Ref, live resource.Object) *draft {
	d := newDraft(ref, live, p.Intent.Owner())
	d.restricted = p.CrossNamespace == OwnServices && p.CrossNamespace.restricts(p.Intent.Namespace, ref, live)
	if d.restricted {
		d.earlierClaims = slices.Concat(d.entry.Claims, d.entry.Fields.Claims(ref.Kind.Fields))
	}
	return d
}

// isForeign reports whether the draft is restricted and a destination is outside the Rollout's namespace.
func (d *draft) isForeign(claim string) bool {
	return d.restricted && d.NamespaceOf(claim) != d.entry.Namespace
}

// isOffLimits reports whether a destination is foreign and the Rollout has not routed it before. One that it has
// routed stays writable, so that the Rollout can take that traffic back.
func (d *draft) isOffLimits(claim string) bool {
	return d.isForeign(claim) && !slices.Contains(d.earlierClaims, claim)
}

// refuseForeign returns the refusal for the first claim that matches, or nil.
func (d *draft) refuseForeign(claims []string, matches func(claim string) bool) error {
	i := slices.IndexFunc(claims, matches)
	if i < 0 {
		return nil
	}
	return d.Errorf("%w to Rollout %s for %q, which is no Service of namespace %s",
		traffic.ErrNoConsent, d.entry.Owner, claims[i], d.entry.Namespace).
		WithHint("if the Rollout is a copy, name objects of its own; otherwise have this object's owner write "+
			"the Services with their namespace, or add %s to its annotation %s", d.entry.Namespace, ConsentAnnotation)
}

// checkConsent adds a finding to r for whatever a restricted draft writes beyond the share of the Rollout's Services.
// Like a check, it stops no decrease, and it removes a refused route that the object already has.
func (d *draft) checkConsent(r *checkResult) {
	if !d.restricted {
		return
	}
	foreign := d.refuseForeign(d.entry.Claims, d.isForeign)
	for _, copied := range d.copies {
		switch refusal, name := cmp.Or(foreign, d.checkCopy(copied)), copied.Route.Name; {
		case refusal == nil:
		case d.Direction == traffic.Decrease || slices.Contains(d.LiveRoutes, name):
			r.routeRefusals, r.refusedRoutes = append(r.routeRefusals, refusal), append(r.refusedRoutes, name)
		default:
			r.refusals = append(r.refusals, refusal)
		}
	}
	switch {
	case foreign == nil:
	case d.Direction == traffic.Increase:
		r.refusals = append(r.refusals, foreign)
	default:
		r.warnings = append(r.warnings, foreign)
	}
	r.routeRefusals, r.refusals = traffic.Flatten(r.routeRefusals...), traffic.Flatten(r.refusals...)
}

// checkCopy refuses a copy of a route in which another destination has weight, since it would take that one's requests.
func (d *draft) checkCopy(copied traffic.Copy) error {
	for _, split := range d.Splits {
		i := slices.IndexFunc(split.Wanted, func(s traffic.Share) bool { return s.Role == traffic.Unmanaged && s.Weight > 0 })
		if split.Route == copied.Base && i >= 0 {
			return d.Errorf("%w to Rollout %s for %s, which would copy %s, where %s serves requests too",
				traffic.ErrNoConsent, d.entry.Owner, copied.Route.Step(), copied.Base, split.Wanted[i].Name).
				WithHint("do without it, or have this object's owner give the Rollout a route of its own, "+
					"or add %s to its annotation %s", d.entry.Namespace, ConsentAnnotation)
		}
	}
	return nil
}

// releaseForeign empties an entry that has foreign claims, once their traffic is back on stable.
// Otherwise the Rollout would go on lowering weights that others have set since.
func (d *draft) releaseForeign(in *traffic.Intent) {
	if in.AtRest() && d.entry.Routes == nil && slices.ContainsFunc(d.entry.Claims, d.isForeign) {
		d.entry = record.Entry{Owner: d.entry.Owner, Written: d.entry.Written}
	}
}

// takeOver looks for another Rollout that holds one of these claims without consent, and reports whether there is one.
// It moves that Rollout's entry into the draft's, so that the merge reverts what it wrote.
func (p Planner) takeOver(d *draft, claims []string) bool {
	for _, claim := range claims {
		owner, claimed := d.claimed[claim]
		if !claimed || d.isForeign(claim) {
			continue
		}
		ownerIsRestricted := p.CrossNamespace == OwnServices && p.CrossNamespace.restricts(owner.Namespace, d.Ref, d.Live)
		if !ownerIsRestricted || d.NamespaceOf(claim) == owner.Namespace {
			continue
		}
		theirs, _ := d.others.Entry(owner)
		d.entry.Fields, d.entry.Routes = d.entry.Fields.With(theirs.Fields), theirs.Routes
		d.entry.Affinity, d.entry.Sums = theirs.Affinity, theirs.Sums
		d.others = d.others.Without(owner)
		d.claimed = d.claimedByOthers()
		d.Warnings = append(d.Warnings, d.Errorf("Rollout %s had claimed %q without consent, so Rollout %s takes it over",
			owner, claim, d.entry.Owner).WithHint("have Rollout %s name objects of its own", owner))
		return true
	}
	return false
}

// requireConsentAnnotation refuses an object that lacks the annotation, under the policy Consent.
func (p Planner) requireConsentAnnotation(ref traffic.Ref, live resource.Object) error {
	namespace := p.Intent.Namespace
	if p.CrossNamespace != Consent || !p.CrossNamespace.restricts(namespace, ref, live) {
		return nil
	}
	return ref.Errorf("%w to Rollouts of namespace %s", traffic.ErrNoConsent, namespace).
		WithHint("have its owner add %s to its annotation %s", namespace, ConsentAnnotation)
}

// planWithoutConsent plans an object that the policy Consent refuses. A Rollout that has an entry there may
// still decrease. It may also keep its weights without an error, since the controller repeats a decrease until
// it is done with the canary.
func (p Planner) planWithoutConsent(
	ctx context.Context, target Target, live resource.Object, read traffic.Reader, now time.Time, refusal error,
) (Change, error) {
	unchanged := Change{Ref: target.Ref, Live: live, Next: live}
	if !newDraft(target.Ref, live, p.Intent.Owner()).recorded {
		if !p.Intent.Aborting {
			return unchanged, refusal
		}
		// The Rollout never routed here, unless its entry was lost and the canary has traffic.
		if drained, err := p.drain(ctx, target, live, read, now); err != nil || drained.Changed {
			return unchanged, refusal
		}
		unchanged.Warnings = []error{refusal}
		return unchanged, nil
	}
	change, err := p.planAndCheck(ctx, target, live, read, now)
	onlyDecreases := change.Direction == traffic.Decrease && len(change.newRoutes()) == 0
	switch {
	case err == nil && (!change.Changed || onlyDecreases):
	case err == nil && change.Direction == traffic.NoWeightChange:
		change.Next, change.Changed = live, false
	case p.Intent.Aborting:
		cause := err
		change, err = p.drain(ctx, target, live, read, now)
		change.Warnings = append(change.Warnings, traffic.Flatten(cause)...)
	default:
		return unchanged, traffic.Join(refusal, err)
	}
	change.Warnings = append(change.Warnings, refusal)
	return change, err
}
