package engine

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/config"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/metrics"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/plan"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// UpdateHash keeps the hashes for the Rollout's next SetWeight, which knows
// whether labels or weights must move first.
func (e *Engine) UpdateHash(ctx context.Context, ro *v1alpha1.Rollout, hashes traffic.Pair) error {
	r, err := e.enter(ctx, ro)
	if err != nil {
		return err
	}
	defer e.leave(r)
	r.update(func(s *state) { s.hashes = &hashes })
	return nil
}

// RemoveManagedRoutes removes header and mirror routes, and nothing else.
func (e *Engine) RemoveManagedRoutes(ctx context.Context, ro *v1alpha1.Rollout) error {
	r, err := e.enter(ctx, ro)
	if err != nil {
		return err
	}
	defer e.leave(r)
	defer e.describeSoon(r)

	if rollout.Promoted(ro) && rollout.StableMoved(ro) {
		return nil // They lead to what are now the stable pods, so they can go in one write with the weight.
	}
	r.update(func(s *state) {
		if s.pass != nil && len(s.pass.Intent.Routes) > 0 {
			s.pass = s.pass.withoutRoutes() // SetWeight may not follow, and their absence is no drift.
		}
	})
	cfg, _ := e.load(r, ro) // SetWeight reports a fault.
	job := plan.Job{Intent: rollout.Intent(ro, 0, nil), Routers: cfg.Routers}
	moves := planAll(ctx, &view{cluster: e.cluster, owner: r.Owner}, movesOf(job.Tasks(), job.Unroute))
	e.writeAll(ctx, r, going(moves, traffic.Fall))
	return failures(moves, nil)
}

// SetWeight brings every routed object in line with the Rollout. An error ends
// the controller's whole pass.
func (e *Engine) SetWeight(ctx context.Context, ro *v1alpha1.Rollout, weight int32, arms []v1alpha1.WeightDestination) error {
	r, err := e.enter(ctx, ro)
	if err != nil {
		return err
	}
	defer e.leave(r)
	defer e.describeSoon(r)

	err = e.setWeight(ctx, r, ro, weight, arms)
	e.note(r, ro, err)
	e.schedule(r.Owner, releaseChore, 0)
	full := int64(weight) >= rollout.MaxWeight(ro)
	if err != nil && (e.aborting(ctx, r, ro, full) || !full && holdReason(err) == "" && e.overdue(ctx, r, ro, weight)) {
		e.warn(r, err)
		return nil
	}
	return err
}

func (e *Engine) setWeight(ctx context.Context, r *tracked, ro *v1alpha1.Rollout, weight int32, arms []v1alpha1.WeightDestination) error {
	in, fault := e.intent(ctx, r, ro, weight, arms)
	r.update(func(s *state) { in.Hashes, s.hashes, s.pass = s.hashes, nil, nil })
	if in.Cluster = e.cluster.ID(); in.Hashes == nil && rollout.StableMoved(ro) {
		// This call comes before UpdateHash, but a fall must not reach the pods that stable used to mean.
		in.Hashes = &traffic.Pair{Stable: ro.Status.StableRS, Canary: rollout.Weights(ro).Canary.PodTemplateHash}
	}
	cfg, err := e.load(r, ro)
	if err != nil && !in.Retreat {
		return err
	}
	e.warn(r, err)

	p := &pass{Job: plan.Job{Intent: in, Routers: cfg.Routers}, config: cfg, broken: err != nil}
	defer r.update(func(s *state) { s.pass = p })
	warnings, refusal := p.Refusals()
	e.warn(r, warnings...)
	held := e.holdTargets(ctx, r, ro, p)
	if held != nil {
		p.Routers = slices.DeleteFunc(slices.Clone(p.Routers), func(router traffic.Router) bool { return router == p.verifier() })
	}
	if err := cmp.Or(e.route(ctx, r, p, traffic.Join(fault, refusal)), held); err != nil {
		return err
	}
	if err := e.holdWeights(r, ro, p); err != nil {
		return err
	}
	return e.holdMetadata(ctx, r, ro, p)
}

// load reads the config. With a fault, it gives the last good one if there is one.
func (e *Engine) load(r *tracked, ro *v1alpha1.Rollout) (config.Config, error) {
	cfg, err := e.Loader.Load(ro)
	r.update(func(s *state) {
		if err == nil {
			if s.good != nil && !slices.EqualFunc(s.good.Routers, cfg.Routers, func(a, b traffic.Router) bool { return a.Name() == b.Name() }) {
				metrics.Forget(r.Namespace, r.Name)
			}
			s.good = &cfg
		} else if s.good != nil {
			cfg = *s.good
		}
	})
	return cfg, err
}

// route plans a pass and writes it. With a fault, nothing rises.
func (e *Engine) route(ctx context.Context, r *tracked, p *pass, fault error) error {
	read := &view{cluster: e.cluster, owner: r.Owner, live: p.Intent.Retreat}
	moves := movesOf(p.Tasks(), p.Plan)
	if p.broken && p.Intent.AtRest() {
		// The fault may hide an object from the config, but not from its record.
		brief, cancel := context.WithTimeout(ctx, 2*time.Second)
		e.survey(brief, r.Namespace)
		cancel()
		hidden := r.strays(slices.Concat(p.config.Refs(r.now().ro), config.BuiltIn(r.now().ro)))
		moves = append(moves, releases(r.Owner, slices.DeleteFunc(hidden, func(ref traffic.Ref) bool { return ref.Kind.Directory }), plan.Traffic)...)
	}
	err := e.apply(ctx, r, planAll(ctx, read, moves), p.Intent, fault)

	p.done, p.written = err == nil, r.now().written
	for _, m := range moves {
		if p.written = later(p.written, m.Written); !m.Written.IsZero() && m.err == nil {
			r.carries(m.Ref)
		}
	}
	p.drained = p.Intent.AtRest() && !slices.ContainsFunc(moves, (*move).mayCarry)
	gauge(p, moves)
	if p.done && p.Intent.Hashes != nil && len(p.Routers) == len(p.config.Routers) {
		e.cluster.Keep(r.Owner, func(ref traffic.Ref) bool { return ref.Kind == traffic.Rollout || read.has(ref) })
	}
	return err
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
