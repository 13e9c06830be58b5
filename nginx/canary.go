package nginx

import (
	"cmp"
	"context"
	"maps"
	"strconv"
	"strings"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/ingress"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/merge"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// minTotal is the smallest canary-weight-total that the controllers honour. They read a lower one as this.
const minTotal = 100

// notInherited are the annotations that a canary does not inherit from the stable Ingress, so they are copied.
var notInherited = []string{
	"load-balance", "upstream-hash-by", "upstream-hash-by-subset", "upstream-hash-by-subset-size", "service-upstream",
}

// placeholder is the only rule of a canary Ingress after cleanup. Stock RBAC cannot delete an Ingress, and one that
// still named the Services would override the weight of any newer canary.
var placeholder = []any{resource.Object{
	"host": "released.lanekeeper.invalid",
	"http": resource.Object{"paths": []any{resource.Object{
		"path": "/", "pathType": "Prefix",
		"backend": resource.Object{"service": resource.Object{
			"name": "lanekeeper-released", "port": resource.Object{"number": int64(80)},
		}},
	}}},
}}

// Weights builds the canary Ingress from the stable one: its paths to the stable Service, its class and its TLS.
func (r *router) Weights(
	ctx context.Context, in *traffic.Intent, obj traffic.Object, read traffic.Reader,
) (traffic.Desired, error) {
	var desired traffic.Desired
	if !in.Services.Complete() {
		return desired, in.Rollout().Errorf("nginx needs stableService and canaryService").
			WithHint("set both under spec.strategy.canary")
	}
	ref := r.stableOf(in, obj.Name)
	stable, err := read.Get(ctx, ref)
	if err != nil {
		return desired, err
	}
	rules := canaryRules(stable, in.Services)
	if len(rules) == 0 {
		return desired, ref.Errorf("no path routes to the stable Service %s", in.Services.Stable).
			WithHint("point a path at it, or name another Ingress in stableIngress")
	}
	if err := r.adopt(&desired.Want, in, obj); err != nil {
		return desired, err
	}

	spec := desired.Want.In("spec")
	spec.In("rules").Set(rules).Restore(placeholder)
	spec.In("ingressClassName").Set(resource.Get(stable, "spec", "ingressClassName"))
	if tls := resource.Get(stable, "spec", "tls"); tls != nil || !obj.Recorded {
		spec.In("tls").Set(tls).Restore(nil)
	}

	from := liveSplit(obj, r.prefix)
	wanted := r.wantedAnnotations(stable, wantedSplit(in, from))
	class := resource.String(stable, "spec", "ingressClassName")
	if class != "" && wanted[ingress.ClassAnnotation] != class &&
		resource.Annotation(obj.Doc, ingress.ClassAnnotation) == "" {
		// The API server creates no Ingress with two classes, and controllers prefer ingressClassName.
		delete(wanted, ingress.ClassAnnotation)
	}
	r.annotate(desired.Want.In("metadata", "annotations"), obj, wanted)
	to := readSplit(func(name string) string { return wanted[r.prefix+name] })
	switch cmp.Compare(to.canary*from.total, from.canary*to.total) {
	case 1:
		desired.Direction = traffic.Increase
	case -1:
		desired.Direction = traffic.Decrease
	}
	r.planCookies(&desired, in, obj, to, r.isSticky(ctx, in, stable, read))
	desired.Splits = []traffic.Split{{Route: "paths of " + ref.Name, Live: from.describe(in), Wanted: to.describe(in)}}
	return desired, nil
}

// canaryRules copies the paths that lead to the stable Service, pointed at the canary Service. A copy of any other path
// could cost that path its route, and a defaultBackend would apply to every rule without a host.
func canaryRules(stable resource.Object, services traffic.Pair) []any {
	var rules []any
	for _, rule := range resource.List(stable, "spec", "rules") {
		var paths []any
		for _, path := range resource.List(rule, "http", "paths") {
			if ingress.BackendOf(path, "backend").Service == services.Stable {
				paths = append(paths, ingress.WithService(path, services.Canary))
			}
		}
		if len(paths) > 0 {
			copied := maps.Clone(resource.Map(rule))
			copied["http"] = resource.Object{"paths": paths}
			rules = append(rules, copied)
		}
	}
	return rules
}

// adopt makes the Rollout the canary's controller. It adopts a canary with no
// owner, or one whose owner had this Rollout's name, as after a restore.
func (r *router) adopt(want *merge.Want, in *traffic.Intent, obj traffic.Object) error {
	owner := resource.Object{
		"apiVersion": traffic.Rollout.APIVersion, "kind": traffic.Rollout.Name, "name": in.Name, "uid": in.UID,
		"controller": true, "blockOwnerDeletion": true,
	}
	identity := ingress.OwnerIdentity(owner)
	ours := obj.Doc == nil || obj.Recorded || resource.Annotation(obj.Doc, r.prefix+"canary") == "true"
	for _, other := range resource.List(obj.Doc, "metadata", "ownerReferences") {
		if resource.Get(other, "controller") != true {
			continue
		}
		ours = ingress.OwnerIdentity(other) == identity
		if !ours {
			return obj.Errorf("it has the canary's name but belongs to %s", ingress.OwnerIdentity(other)).
				WithHint("rename the Rollout or its stable Ingress, or delete this one")
		}
	}
	if !ours {
		return obj.Errorf("it has the canary's name but is not a canary Ingress").WithHint("rename or delete it")
	}
	want.In("metadata", "ownerReferences", identity).Set(owner)
	return nil
}

// wantedAnnotations returns those copied from the stable Ingress, overridden by the config's, and then by the weight.
func (r *router) wantedAnnotations(stable resource.Object, weight split) map[string]string {
	wanted := map[string]string{}
	if class := resource.Annotation(stable, ingress.ClassAnnotation); class != "" {
		wanted[ingress.ClassAnnotation] = class
	}
	for _, name := range notInherited {
		if value := resource.Annotation(stable, r.prefix+name); value != "" {
			wanted[r.prefix+name] = value
		}
	}
	maps.Copy(wanted, r.annotations)
	wanted[r.prefix+"canary"] = "true"
	wanted[r.prefix+"canary-weight"] = strconv.FormatInt(weight.canary, 10)
	if weight.total != minTotal || weight.scaled {
		wanted[r.prefix+"canary-weight-total"] = strconv.FormatInt(weight.total, 10)
	}
	return wanted
}

// annotate wants the given annotations, and says what becomes of each at cleanup.
func (r *router) annotate(want *merge.Want, obj traffic.Object, wanted map[string]string) {
	// These two decide who serves the canary and what its weight means, so nobody else's value may stay.
	want.In(ingress.ClassAnnotation).Drop()
	want.In(r.prefix + "canary-weight-total").Drop()
	if !obj.Recorded {
		// The built-in router keeps no record, and never removes an annotation.
		for key := range resource.Map(obj.Doc, "metadata", "annotations") {
			if strings.HasPrefix(key, r.prefix+"canary") {
				want.In(key).Drop()
			}
		}
	}
	for key, value := range wanted {
		annotation := want.In(key).Set(value)
		switch key {
		case ingress.ClassAnnotation, r.prefix + "canary": // After cleanup it stays a canary of its class.
		case r.prefix + "canary-weight":
			annotation.Restore("0")
		default:
			annotation.Own()
		}
	}
}

// split is canary-weight out of canary-weight-total.
type split struct {
	canary, total int64
	// scaled is true if maxTrafficWeight was multiplied up to give total.
	scaled bool
}

// wantedSplit returns the intent's weight within its limit on increases, scaled so that the total is at least minTotal.
func wantedSplit(in *traffic.Intent, live split) split {
	in, _, reached := in.Limit(live.canary, live.total)
	scale := (minTotal + in.Max - 1) / in.Max
	wanted := split{canary: in.Weight * scale, total: in.Max * scale, scaled: scale > 1}
	if reached && live.canary > 0 {
		wanted.canary, wanted.total = live.canary, live.total
	}
	return wanted
}

// readSplit reads the weight as the controllers do: what does not parse is 0.
func readSplit(annotation func(name string) string) split {
	number := func(name string) int64 {
		n, _ := strconv.ParseInt(strings.TrimSpace(annotation(name)), 10, 32)
		return n
	}
	total := max(number("canary-weight-total"), minTotal)
	return split{canary: min(max(number("canary-weight"), 0), total), total: total}
}

func (s split) describe(in *traffic.Intent) traffic.Shares {
	return traffic.Shares{
		{Name: in.Services.Stable, Role: traffic.Stable, Weight: s.total - s.canary},
		{Name: in.Services.Canary, Role: traffic.Canary, Weight: s.canary},
	}
}
