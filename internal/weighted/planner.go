package weighted

import (
	"context"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// Planner is a function that reads an object into a Table. A router whose kind has only weights embeds it, and so gets
// the planning methods of traffic.Router.
type Planner func(in *traffic.Intent, obj traffic.Object) *Table

// Refuses refuses every header and mirror step.
func (Planner) Refuses(in *traffic.Intent) map[string]string {
	return traffic.Refuse(in.Routes, "its objects have only weights")
}

// Weights reads the object into a Table, and plans its weights.
func (p Planner) Weights(
	ctx context.Context, in *traffic.Intent, obj traffic.Object, read traffic.Reader,
) (traffic.Desired, error) {
	return p(in, obj).Weights(ctx, read)
}

// Drain reads the object into a Table, and drains it.
func (p Planner) Drain(
	ctx context.Context, in *traffic.Intent, obj traffic.Object, read traffic.Reader,
) (traffic.Desired, error) {
	return p(in, obj).Drain(ctx, read)
}

// Routes plans nothing.
func (Planner) Routes(
	context.Context, *traffic.Intent, []traffic.ManagedRoute, traffic.Object, traffic.Reader,
) (traffic.Desired, error) {
	return traffic.Desired{}, nil
}
