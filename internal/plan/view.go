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
	reads map[traffic.Ref]func() (resource.Object, error)
}

// NewView returns a view that has read nothing.
func NewView(source traffic.Reader) *View {
	return &View{source: source, reads: map[traffic.Ref]func() (resource.Object, error){}}
}

// Get returns the first answer that the source gave for an object.
func (v *View) Get(ctx context.Context, ref traffic.Ref) (resource.Object, error) {
	v.mu.Lock()
	read := v.reads[ref]
	if read == nil {
		read = sync.OnceValues(func() (object resource.Object, err error) {
			err = recovery.Do(func() error {
				object, err = v.source.Get(ctx, ref)
				return err
			})
			return object, err
		})
		v.reads[ref] = read
	}
	v.mu.Unlock()
	return read()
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
