package alb

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/ingress"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/lists"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/merge"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/service"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/weighted"
)

// maxWeight is the highest weight that AWS accepts. MaxBackends below is its quota of target groups in an action.
const maxWeight = 999

var format = &weighted.Format{
	RuleWord: "action", BackendWord: "target group", LoneWeight: 1, MaxWeight: maxWeight, MaxBackends: 5,
}

// argoMarker lists, by Rollout, the annotations that the built-in router wrote.
const argoMarker = "rollouts.argoproj.io/managed-alb-annotations"

func (r *router) Weights(
	ctx context.Context, in *traffic.Intent, obj traffic.Object, read traffic.Reader,
) (traffic.Desired, error) {
	var desired traffic.Desired
	actions, err := r.actions(in, obj.Ref, obj.Doc)
	if err != nil {
		return desired, err
	}
	if err := r.checkAllUsed(ctx, in, obj, read); err != nil {
		return desired, err
	}
	desired.Services = slices.Sorted(slices.Values([]string{services(in).Stable, services(in).Canary}))
	inherited := removeFromMarker(&desired.Want, in, obj)
	for _, a := range actions {
		claimAction(&desired, in, a.name)
		claimUnlessShared(&desired, in, obj, a)
		a = a.withRemovedGroups(services(in), obj.Entry.Fields.In(forwardPath(a.key, "targetGroups")...))
		stable, canary, err := r.destinations(ctx, in, a, read)
		if err != nil {
			return desired, err
		}
		desired.Want.In(annotationsPath...).In(a.key, "type").Set("forward")
		sticky := r.applyStickiness(&desired, obj, a)
		stable.write(&desired, obj, a, false)
		canary.write(&desired, obj, a, slices.Contains(inherited, a.key))
		t, err := tableOf(in, obj, a, stable, canary)
		if err == nil {
			err = t.Weigh(ctx, &desired, t.Rules[0], read)
		}
		if err != nil {
			return desired, err
		}
		// An abort adds no canary, whose name may be a mistake, unless that replaces another target group.
		split := desired.Splits[len(desired.Splits)-1]
		onlyAddsCanary := canary.existing.key == "" && len(a.groups) > 0 && len(split.Wanted) == len(split.Live)
		if sticky || onlyAddsCanary {
			r.removeCanaryGroup(ctx, &desired, split, in, obj, a, canary.entry(), read)
		}
	}
	return desired, nil
}

// forwardPath leads to a field of the forwardConfig in an action's annotation.
func forwardPath(key, field string) []string {
	return []string{"metadata", "annotations", key, "forwardConfig", field}
}

func claimAction(desired *traffic.Desired, in *traffic.Intent, name string) {
	desired.Claim(ingress.ActionClaim(name, services(in).Canary))
	desired.Claim(ingress.ActionClaim(name, services(in).Stable))
}

// claimUnlessShared claims all of an action that names none of the Rollout's
// Services, so that the Rollout is refused if another one has it. Two Rollouts
// share an action only when its author has put both in it.
func claimUnlessShared(desired *traffic.Desired, in *traffic.Intent, obj traffic.Object, a action) {
	pair := services(in)
	ours := func(g targetGroup) bool {
		return g.service == pair.Stable || g.service == pair.Canary || slices.Contains(obj.Entry.Services, g.service)
	}
	if slices.ContainsFunc(a.groups, ours) {
		return
	}
	for _, g := range a.groups {
		if claim := ingress.ActionClaim(a.name, g.service); obj.IsClaimed(claim) {
			desired.Claim(claim)
		}
	}
}

// write gives an action the entry of stable or the canary, on its port. A canary entry that Lanekeeper added, or
// inherited from the built-in router, is removed at cleanup, as its Service may be deleted too. Stable's stays, or the
// path would answer 503.
func (d destination) write(desired *traffic.Desired, obj traffic.Object, a action, inherited bool) {
	path, entry := forwardPath(a.key, "targetGroups"), d.entry()
	want := desired.Want.In(path...)
	for _, key := range slices.Sorted(maps.Keys(entry.fields)) {
		if entry.absent {
			want.In(entry.key, key).Set(entry.fields[key])
		}
	}
	if d.existing.key != "" && d.existing.key != entry.key {
		want.In(d.existing.key).Drop()
	}
	added := d.existing.key == "" || obj.Entry.Fields.In(path...).Owns(d.existing.key) || inherited
	if added && d.role != traffic.Stable {
		want.In(entry.key).Own()
	}
}

// tableOf reads an action as it is once it has stable and the canary. The table
// has no Services, since an entry for one of them on another port is the user's own.
func tableOf(in *traffic.Intent, obj traffic.Object, a action, stable, canary destination) (*weighted.Table, error) {
	t := &weighted.Table{Object: obj, Format: format, Intent: in}
	t.NewBackend = func(_ weighted.Rule, name string, ports service.Ports, like service.Port) (weighted.Backend, error) {
		g, err := a.experimentGroup(in.Ref(service.Kind, name), ports, like, stable.port)
		return g.backend(in, a.name), err
	}
	rule := weighted.Rule{Path: forwardPath(a.key, "targetGroups"), SumKey: "action " + a.name, Name: "action " + a.name}
	for _, d := range []destination{stable, canary} {
		b := d.entry().backend(in, a.name)
		b.Role, b.Weight, b.Doc = d.role, d.existing.weight, d.existing.fields
		rule.Backends = append(rule.Backends, b)
	}
	former := lists.Filter(obj.Entry.Services, func(s string) bool { return s != stable.service && s != canary.service })
	if in.PingPong.Complete() {
		former = append(former, in.Services.Stable, in.Services.Canary)
	}
	for _, g := range a.groups {
		if g.absent || g.key == stable.existing.key || g.key == canary.existing.key {
			continue
		}
		b := g.backend(in, a.name)
		if g.service != "" && slices.Contains(former, g.service) || obj.Entry.Fields.In(rule.Path...).Owns(g.key) {
			b.Role = traffic.Retired
		}
		if role, _ := t.RoleOf(b); role == traffic.Unmanaged && !g.weighted {
			return nil, obj.Errorf("annotation %s gives %s no weight from 0 to %d", a.key, b.Label, maxWeight).
				WithHint("give it one, as a number, or remove that target group")
		}
		rule.Backends = append(rule.Backends, b)
	}
	t.Add(rule)
	return t, nil
}

// backend converts the entry for a weighted.Table. One that is named by ARN has no Service.
func (g targetGroup) backend(in *traffic.Intent, action string) weighted.Backend {
	b := weighted.Backend{Port: g.port, Weight: g.weight, Doc: g.fields}
	b.Key, b.Label = g.key, cmp.Or(g.service, g.key)
	b.Claim = ingress.ActionClaim(action, b.Label)
	if g.service != "" {
		b.Service = types.NamespacedName{Namespace: in.Namespace, Name: g.service}
	}
	return b
}

// removeFromMarker takes the Rollout out of argoMarker, or Argo's controller would reset its action as an orphan's. It
// returns the annotation keys that were listed.
func removeFromMarker(want *merge.Want, in *traffic.Intent, obj traffic.Object) []string {
	var marker map[string][]string
	if json.Unmarshal([]byte(resource.Annotation(obj.Doc, argoMarker)), &marker) != nil {
		return nil
	}
	keys, listed := marker[in.Name]
	if !listed {
		return nil
	}
	delete(marker, in.Name)
	if annotation := want.In("metadata", "annotations", argoMarker).Drop(); len(marker) > 0 {
		annotation.Set(resource.Text(marker))
	}
	return keys
}
