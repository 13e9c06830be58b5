package kube

import (
	"context"
	"maps"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// Followed picks Rollouts. The zero value picks all of them.
type Followed struct {
	Namespace, Labels string
	// Skip, if set, makes a Rollout count as deleted, so that nothing of it is kept.
	Skip func(resource.Object) bool
}

// FollowRollouts calls onChange with each version of each Rollout, in order, until ctx ends. before is nil for a new
// Rollout and now for a deleted one; of the pod template both have only the labels. Versions are skipped only between
// one watch and the next. ready is called once onChange has had the first listing. Both run in the caller's goroutine.
//
// It fails if that listing does. Later failures are logged and tried again.
func (c *Client) FollowRollouts(
	ctx context.Context, which Followed, ready func(), onChange func(before, now resource.Object),
) error {
	following, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	from := source{server: c.local, kind: traffic.Rollout, namespace: which.Namespace}
	from.Labels = which.Labels
	c.Urgent().follow(following, from, &rolloutFollower{skip: which.Skip, ready: ready, onChange: onChange, fail: fail})
	if ctx.Err() != nil {
		return nil
	}
	all := traffic.Every(traffic.Rollout, which.Namespace)
	err := context.Cause(following)
	switch {
	case apierrors.IsNotFound(err):
		return all.Errorf("the cluster has no such kind").WithHint("install Argo Rollouts, or choose another cluster")
	case apierrors.IsForbidden(err):
		return explain(all, "read", err)
	}
	return all.Errorf("the read failed (%w)", err).WithHint("check the API server's address and your credentials")
}

// rolloutFollower is the follower of FollowRollouts. It keeps each Rollout's last version, to pass as before.
type rolloutFollower struct {
	skip     func(resource.Object) bool
	ready    func()
	onChange func(before, now resource.Object)
	fail     func(error)
	// kept is nil until the first list has come.
	kept map[traffic.Ref]resource.Object
}

func (f *rolloutFollower) reduce(whole resource.Object) resource.Object {
	if f.skip != nil && f.skip(whole) {
		return nil
	}
	return trim(whole)
}

func (f *rolloutFollower) listed(items []item) {
	if f.kept == nil {
		f.kept = map[traffic.Ref]resource.Object{}
		defer f.ready()
	}
	gone := maps.Clone(f.kept)
	for _, it := range items {
		delete(gone, it.ref)
		f.changed(it)
	}
	for ref := range gone {
		f.changed(item{ref: ref, deleted: true})
	}
}

func (*rolloutFollower) opened() {}

func (f *rolloutFollower) changed(it item) {
	before := f.kept[it.ref]
	if it.object != nil && !it.deleted {
		f.kept[it.ref] = it.object
		f.onChange(before, it.object)
	} else if before != nil {
		delete(f.kept, it.ref)
		f.onChange(before, nil)
	}
}

func (f *rolloutFollower) ended(_ string, err error) {
	if f.kept == nil {
		f.fail(err)
	}
}
