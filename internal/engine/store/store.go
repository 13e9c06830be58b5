// Package store holds the two immutable values that the engine's parts share
// for each Rollout: its latest copy, and the result of routing it last.
package store

import (
	"context"
	"sync"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/config"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/plan"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// Rollout is one copy of a Rollout with its config. It is never changed.
type Rollout struct {
	*v1alpha1.Rollout
	// Config is as much of the plugin's block as could be decoded, and ConfigErr what is wrong with it.
	Config    config.Config
	ConfigErr error
	// Named are the objects that any plugin block names, and BuiltIn those of its built-in blocks.
	Named, BuiltIn []traffic.Ref
	// SelectErr is why it is unknown what the selectors of some block match.
	SelectErr error

	allBlocks config.Config
}

// Load reads the config of a Rollout.
func Load(loader config.Loader, ro *v1alpha1.Rollout) *Rollout {
	loaded := &Rollout{Rollout: ro, allBlocks: loader.AllBlocks(ro), BuiltIn: loader.BuiltIn(ro).Refs(ro)}
	loaded.Named = loaded.allBlocks.Refs(ro)
	loaded.Config, loaded.ConfigErr = loader.Load(ro)
	return loaded
}

// Select returns a copy whose config and Named include the objects that its label selectors
// match now. A selector that cannot be evaluated hides objects, so it counts as a broken config.
func (r *Rollout) Select(ctx context.Context, read traffic.Reader) *Rollout {
	if len(r.Lists()) == 0 {
		return r
	}
	selected, all, view := *r, r.allBlocks, plan.NewView(read)
	all.Routers, selected.SelectErr = traffic.Select(ctx, view, r.Key(), all.Routers)
	selected.Named = all.Refs(r.Rollout)
	var err error
	selected.Config.Routers, err = traffic.Select(ctx, view, r.Key(), r.Config.Routers)
	selected.ConfigErr = traffic.Join(r.ConfigErr, err)
	return &selected
}

// Lists returns the lists of objects that Select reads.
func (r *Rollout) Lists() []traffic.Ref {
	var lists []traffic.Ref
	for _, selector := range traffic.Selectors(r.Key(), r.allBlocks.Routers...) {
		lists = append(lists, traffic.Every(selector.Kind, selector.Namespace))
	}
	return lists
}

// Key is the Rollout's namespace and name.
func (r *Rollout) Key() types.NamespacedName { return rollout.Key(r.Rollout) }

// Planner plans an intent with the Rollout's config.
func (r *Rollout) Planner(in *traffic.Intent) plan.Planner { return r.Config.Planner(in) }

// Store has each Rollout's latest copy and last result. It is safe for concurrent use. All of it may be lost at any
// time: what must survive a restart is in the records.
type Store struct {
	// OnChange, if set before use, is called for each copy that is kept, unless a read only confirms the last. before is
	// nil for the first.
	OnChange func(before, latest *Rollout)

	loader config.Loader

	mu      sync.Mutex
	entries map[types.NamespacedName]entry
}

type entry struct {
	rollout *Rollout
	applied *Applied
	// outdated is true from Begin until Publish.
	outdated bool
}

// New returns an empty store.
func New(loader config.Loader) *Store {
	return &Store{loader: loader, entries: map[types.NamespacedName]entry{}}
}

// Rollout returns the latest copy of a Rollout, or nil.
func (s *Store) Rollout(key types.NamespacedName) *Rollout { return s.get(key).rollout }

// Last returns the last result of routing this Rollout. It is empty if there is none, or if that was for an earlier
// Rollout of the same name.
func (s *Store) Last(ro *Rollout) *Applied {
	if last := s.get(ro.Key()).applied; last != nil && last.Rollout.UID == ro.UID {
		return last
	}
	return &Applied{}
}

// Applied returns the last result, or nil. current is false while a call is replacing it.
func (s *Store) Applied(key types.NamespacedName) (applied *Applied, current bool) {
	e := s.get(key)
	return e.applied, e.applied != nil && !e.outdated
}

func (s *Store) get(key types.NamespacedName) entry {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.entries[key]
}

func (s *Store) update(key types.NamespacedName, change func(*entry)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := s.entries[key]
	change(&e)
	s.entries[key] = e
}

// WithConfig gives a copy of a Rollout its config, which is decoded once for each generation.
func (s *Store) WithConfig(ro *v1alpha1.Rollout) *Rollout {
	known := s.Rollout(rollout.Key(ro))
	if known == nil || known.UID != ro.UID || known.Generation != ro.Generation {
		return Load(s.loader, ro)
	}
	same := *known
	same.Rollout = ro
	return &same
}

// Observe keeps a copy of a Rollout unless a later one is known, and returns the latest.
func (s *Store) Observe(ro *v1alpha1.Rollout) (latest *Rollout) { return s.Replace(nil, ro) }

// Replace is Observe for the answer of a live read. That takes the place of the copy that was known before the
// read began, whatever their versions, since a restore of etcd makes versions go back.
func (s *Store) Replace(known *Rollout, ro *v1alpha1.Rollout) (latest *Rollout) {
	loaded := s.WithConfig(ro)
	var before *Rollout
	s.update(loaded.Key(), func(e *entry) {
		before = e.rollout
		if before == nil || before == known || !rollout.Newer(before.Rollout, ro) {
			e.rollout = loaded
		}
		if before != nil && before.UID != e.rollout.UID {
			e.applied = nil
		}
		latest = e.rollout
	})
	confirmed := known != nil && before == known && known.ResourceVersion == ro.ResourceVersion
	if latest == loaded && !confirmed && s.OnChange != nil {
		s.OnChange(before, latest)
	}
	return latest
}

// Begin marks the last result as outdated, and returns it as Last does.
func (s *Store) Begin(ro *Rollout) *Applied {
	s.update(ro.Key(), func(e *entry) { e.outdated = true })
	return s.Last(ro)
}

// Publish replaces the last result.
func (s *Store) Publish(applied *Applied) {
	s.update(applied.Rollout.Key(), func(e *entry) { e.applied, e.outdated = applied, false })
}

// Forget drops all that is kept of a Rollout.
func (s *Store) Forget(key types.NamespacedName) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.entries, key)
}
