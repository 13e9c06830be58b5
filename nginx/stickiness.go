package nginx

import (
	"context"
	"slices"
	"strings"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/ingress"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/merge"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// stickinessRecipe is what to use in place of sessionAffinity.
const stickinessRecipe = "annotate the stable Ingress with {" + defaultPrefix + "/affinity: cookie, " +
	defaultPrefix + "/affinity-mode: persistent, " + defaultPrefix + "/session-cookie-path: /}"

const (
	// canaryBehavior is read from the canary Ingress. With legacy, the canary's backend ignores affinity cookies.
	canaryBehavior = "affinity-canary-behavior"
	legacy         = "legacy"
	// byCookie names a cookie whose values always and never override the weight.
	byCookie = "canary-by-cookie"
	// byHeader names a header that does the same, unless byHeaderValue or byHeaderPattern says which values match.
	byHeader        = "canary-by-header"
	byHeaderValue   = byHeader + "-value"
	byHeaderPattern = byHeader + "-pattern"
)

// annotationOf returns an annotation without outer spaces, as ingress-nginx reads it.
func annotationOf(doc resource.Object, key string) string {
	return strings.TrimSpace(resource.Annotation(doc, key))
}

func (r *router) hasAffinity(stable resource.Object) bool {
	return annotationOf(stable, r.prefix+"affinity") == "cookie"
}

// isSticky reports whether ingress-nginx may pin clients to the canary of a stable Ingress. Affinity
// belongs to a backend, so that of another stable Ingress counts too, if one controller serves both.
func (r *router) isSticky(ctx context.Context, in *traffic.Intent, stable resource.Object, read traffic.Reader) bool {
	if _, configured := r.annotations[r.prefix+canaryBehavior]; configured || r.hasAffinity(stable) {
		return true
	}
	return slices.ContainsFunc(r.stables, func(name string) bool {
		other, _ := read.Get(ctx, in.Ref(ingress.Kind, name)) // Its own canary reports the error.
		return r.hasAffinity(other) && ingress.ClassName(other) == ingress.ClassName(stable)
	})
}

// planCookies keeps cookies from sending clients to a canary that should have none, since ingress-nginx lets a cookie
// override even weight 0. Call it after annotate, as it overrides the config's annotations.
func (r *router) planCookies(desired *traffic.Desired, in *traffic.Intent, obj traffic.Object, to split, sticky bool) {
	key := r.prefix + canaryBehavior
	behavior := desired.Want.In("metadata", "annotations", key)
	switch configured, isConfigured := r.annotations[key]; {
	case sticky && (in.Aborting || to.canary == 0):
		endAffinity(desired, in, obj, r.prefix)
	case sticky && isConfigured:
		setBehavior(behavior, configured)
	case sticky:
		setBehavior(behavior, nil)
	case wasSticky(obj, r.prefix):
		behavior.Drop()
	}
	if in.Aborting && to.canary == 0 {
		r.dropStaticRules(desired, obj, r.prefix)
	}
}

// setBehavior sets canaryBehavior, and always records legacy as the value to revert to. A revert from the record then
// releases the clients too, and a drain knows of affinity without the stable Ingress.
func setBehavior(annotation *merge.Want, value any) {
	annotation.Drop().Restore(legacy).Set(value)
}

// wasSticky reports whether the record shows that the canary had affinity.
func wasSticky(obj traffic.Object, prefix string) bool {
	return obj.Entry.Fields.In("metadata", "annotations").Has(prefix + canaryBehavior)
}

// endAffinity makes the canary ignore affinity cookies, so that its clients follow the weight again.
func endAffinity(desired *traffic.Desired, in *traffic.Intent, obj traffic.Object, prefix string) {
	setBehavior(desired.Want.In("metadata", "annotations", prefix+canaryBehavior), legacy)
	if in.Aborting && obj.Doc != nil && annotationOf(obj.Doc, prefix+canaryBehavior) != legacy {
		desired.Direction = max(desired.Direction, traffic.Decrease)
	}
}

// dropStaticRules removes the config's cookie and header rules, which send requests to the canary at any weight.
// It is for weight 0 only, as any other weight would then reach the clients that have opted out with never.
func (r *router) dropStaticRules(desired *traffic.Desired, obj traffic.Object, prefix string) {
	for _, name := range []string{byCookie, byHeader, byHeaderValue, byHeaderPattern} {
		key := prefix + name
		_, configured := r.annotations[key]
		if !configured && obj.Recorded && !obj.Entry.Fields.In("metadata", "annotations").Owns(key) {
			continue // It is someone else's, and no retry could put it back.
		}
		desired.Want.In("metadata", "annotations", key).Drop()
		if resource.Annotation(obj.Doc, key) != "" {
			desired.Direction = max(desired.Direction, traffic.Decrease)
		}
	}
}

// findMissingAffinity finds a canary that keeps no visitor on one version. It only warns if the config names a cookie
// of the application's, or says that another Ingress brings the affinity.
func (r *router) findMissingAffinity(ctx context.Context, s traffic.Subject) error {
	ref := r.stableOf(s.Intent, s.Name)
	stable, err := s.Get(ctx, ref)
	if err != nil {
		return err
	}
	behavior, hasOwnCookie := r.annotations[r.prefix+canaryBehavior], r.annotations[r.prefix+byCookie] != ""
	switch {
	case behavior == legacy:
		return traffic.WarnUnless(!hasOwnCookie, s.
			Errorf("with %s: legacy, the canary keeps no visitor, and %s does not work on NGINX", canaryBehavior,
				traffic.AffinityRoute).WithHint("remove that annotation from the config"))
	case r.hasAffinity(stable):
		return nil
	}
	return traffic.WarnUnless(behavior == "" && !hasOwnCookie, ref.
		Errorf("it has no cookie affinity, and %s does not work on NGINX, so its visitors would change versions",
			traffic.AffinityRoute).WithHint("%s", strings.ReplaceAll(stickinessRecipe, defaultPrefix+"/", r.prefix)))
}

func (r *router) findBalancedAffinity(ctx context.Context, s traffic.Subject) error {
	if s.Intent.Weight == 0 || r.annotations[r.prefix+canaryBehavior] == legacy {
		return nil
	}
	ref := r.stableOf(s.Intent, s.Name)
	stable, err := s.Get(ctx, ref)
	if !r.hasAffinity(stable) || annotationOf(stable, r.prefix+"affinity-mode") == "persistent" {
		return err
	}
	return ref.Errorf("its affinity mode is balanced, so clients keep an earlier canary's cookie, "+
		"and all return to the canary at the first weight of an update").
		WithHint("set annotation %saffinity-mode: persistent", r.prefix)
}

func (r *router) findAffinityBeforeHeader(ctx context.Context, s traffic.Subject) error {
	ref := r.stableOf(s.Intent, s.Name)
	stable, err := s.Get(ctx, ref)
	if !r.hasAffinity(stable) {
		return err
	}
	return ref.Errorf("its affinity cookie beats %s, so clients that have reached stable stay there", s.Routes[0].Step()).
		WithHint("send the header without that cookie, and then ignore this check")
}
