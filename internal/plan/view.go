package plan

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/recovery"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// View reads each object once, so that everything planned from it agrees. It is safe for concurrent use.
type View struct {
	source traffic.Reader

	mu    sync.Mutex
	reads map[traffic.Ref]*viewRead
}

type viewRead struct {
	// done is a channel because a wait for a sync.Once stops the clock of testing/synctest.
	done   chan struct{}
	object resource.Object
	err    error
}

// NewView returns a view that has read nothing.
func NewView(source traffic.Reader) *View {
	return &View{source: source, reads: map[traffic.Ref]*viewRead{}}
}

// Get returns the first answer that the source gave for an object.
func (v *View) Get(ctx context.Context, ref traffic.Ref) (resource.Object, error) {
	v.mu.Lock()
	r, begun := v.reads[ref]
	if !begun {
		r = &viewRead{done: make(chan struct{})}
		v.reads[ref] = r
	}
	v.mu.Unlock()
	if !begun {
		r.err = recovery.Do(func() (err error) {
			r.object, err = v.source.Get(ctx, ref)
			return err
		})
		close(r.done)
	}
	<-r.done
	return r.object, r.err
}

// With returns a reader in which one object is replaced. A nil object does not exist.
func (v *View) With(replaced traffic.Ref, object resource.Object) traffic.Reader {
	return traffic.ReaderFunc(func(ctx context.Context, ref traffic.Ref) (resource.Object, error) {
		switch {
		case ref != replaced:
			return v.Get(ctx, ref)
		case object == nil:
			return nil, ref.NotFound()
		}
		return object, nil
	})
}

// Refs lists the objects that were read.
func (v *View) Refs() []traffic.Ref {
	v.mu.Lock()
	defer v.mu.Unlock()
	return slices.Collect(maps.Keys(v.reads))
}
