package migrate

import (
	"errors"
	"fmt"
	"strings"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

var (
	errShared = errors.New("an anchor, alias or merge key (<<) ties its router blocks to other text; " +
		"write them out in full, or move them by hand")
	errLayout = errors.New("its trafficRouting is laid out in a way that cannot be edited safely; " +
		"write it in plain block style, or move the blocks by hand")
)

// move is the work on one Rollout's text. It goes in steps, and the text is
// parsed again after each, so that no step has to allow for another.
type move struct {
	// changes are what is left to do in trafficRouting.
	changes []change
	// steps is the canary's steps as they are written, and wantedSteps as they are to be. Both may be nil.
	steps, wantedSteps resource.Object
	done               bool
}

// step returns the next edits to a Rollout's trafficRouting.
func (m *move) step(s *source, routing entry) ([]edit, error) {
	n := resolve(routing.value())
	unit := "  "
	if children := entries(n); len(children) > 0 {
		inner := s.margin(children[0].key())
		if more, ok := strings.CutPrefix(inner, s.margin(routing.key())); ok && (more != "" || isFlow(n)) {
			unit = more
		}
	}
	for _, e := range entries(n) {
		if later, _ := find(n, e.key().Value); later != e {
			return nil, fmt.Errorf("trafficRouting has the key %s twice; remove one", e.key().Value)
		}
	}
	if edits, err := s.amend(routing.parent, m.steps, m.wantedSteps); err != nil || len(edits) > 0 {
		return edits, err
	}
	for ; len(m.changes) > 0; m.changes = m.changes[1:] {
		edits, err := m.changes[0](s, n, unit)
		if err != nil || len(edits) > 0 {
			return edits, err
		}
	}
	m.done = true
	return nil, nil
}
