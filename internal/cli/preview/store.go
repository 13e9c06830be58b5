// Package preview plays an update through on copies of its objects, with the
// plugin's own planning.
package preview

import (
	"context"
	"maps"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/service"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// Store is the objects of a preview: its own versions, over those of a source.
// It is for one goroutine.
type Store struct {
	source  traffic.Reader
	objects map[traffic.Ref]resource.Object
	// played is the intent of the last stage.
	played *traffic.Intent
}

// NewStore returns a store that reads each object of source once, and never writes to it.
func NewStore(source traffic.Reader) *Store {
	return &Store{source: source, objects: map[traffic.Ref]resource.Object{}}
}

// Fork returns an independent copy of the store.
func (s *Store) Fork() *Store {
	return &Store{source: s.source, objects: maps.Clone(s.objects), played: s.played}
}

// Get returns the latest version of an object.
func (s *Store) Get(ctx context.Context, ref traffic.Ref) (resource.Object, error) {
	if ref.Kind == service.EndpointsKind {
		return nil, ref.NotFound() // The present endpoints say nothing of the pods that a stage will have.
	}
	if object, ok := s.objects[ref]; ok {
		return object, nil
	}
	object, err := s.source.Get(ctx, ref)
	if err == nil {
		s.objects[ref] = object
	}
	return object, err
}
