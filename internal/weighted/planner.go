package weighted

import (
	"context"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// Planner has the methods of traffic.Router that plan, for a kind that has only weights.
// It reads an object into a Table.
type Planner func(in *traffic.Intent, obj traffic.Object) *Table

// Refuses refuses every header and mirror step.
func (Planner) Refuses(in *traffic.Intent) map[string]string {
	return traffic.Refuse(in.Routes, "its objects have only weights")
}

// Weights is that of the object's Table.
func (p Planner) Weights(
	ctx context.Context, in *traffic.Intent, obj traffic.Object, read traffic.Reader,
) (traffic.Desired, error) {
	return p(in, obj).Weights(ctx, read)
}

// Drain is that of the object's Table.
func (p Planner) Drain(
	ctx context.Context, in *traffic.Intent, obj traffic.Object, read traffic.Reader,
) (traffic.Desired, error) {
	return p(in, obj).Drain(ctx, read)
}

// Routes wants none.
func (Planner) Routes(
	context.Context, *traffic.Intent, []traffic.ManagedRoute, traffic.Object, traffic.Reader,
) (traffic.Desired, error) {
	return traffic.Desired{}, nil
}
