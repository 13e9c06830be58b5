package kube

import (
	"context"
	"errors"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	jsonpatch "github.com/evanphx/json-patch/v5"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/retry"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/metrics"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// ErrConflict says that the object is no longer the one that was read.
var ErrConflict = errors.New("it changed while Lanekeeper was writing it")

// IsRefusal reports whether a write failed for what it held, so that the same write would fail again.
func IsRefusal(err error) bool {
	return err != nil && !errors.Is(err, ErrConflict) && !errors.Is(err, traffic.ErrTransient)
}

// conflictBackoff makes eight attempts in about a second. The jitter keeps writers out of step.
var conflictBackoff = wait.Backoff{Steps: 8, Duration: 5 * time.Millisecond, Factor: 2, Jitter: 1}

// RetryOnConflict runs write until it meets no conflict. A conflict drops the
// object from the cache, so the next attempt reads it live.
func RetryOnConflict(write func() error) error {
	var last error // OnError would hide an error that wraps a context's.
	_ = retry.OnError(conflictBackoff, func(err error) bool { return errors.Is(err, ErrConflict) }, func() error {
		last = write()
		return last
	})
	return last
}

// WriteOptions say how a write is sent.
type WriteOptions struct {
	// DryRun runs admission and validation, and stores nothing.
	DryRun bool
	// Status writes through the status subresource.
	Status bool
	// Withdrawn, if set, is called after the wait for the rate limit. True ends the write with ErrConflict, unsent.
	Withdrawn func() bool

	// managedFields is true for the one write that changes them.
	managedFields bool
}

var errWithdrawn = errors.New("the write was withdrawn")

// Write turns live into next with one request, and returns what was stored. It
// fails with ErrConflict unless the object still is live. A nil live creates.
func (c *Client) Write(
	ctx context.Context, ref traffic.Ref, live, next resource.Object, options WriteOptions,
) (resource.Object, error) {
	s, err := c.serverFor(ctx, ref.Kind)
	if err != nil {
		return nil, err
	}
	stored, err := send(ctx, c, func(ctx context.Context) (*unstructured.Unstructured, error) {
		if options.Withdrawn != nil && options.Withdrawn() {
			return nil, errWithdrawn
		}
		return c.write(ctx, s.objects(ref.Kind, ref.Namespace), ref, live, next, options)
	})
	if errors.Is(err, errWithdrawn) {
		return nil, ref.Errorf("%w", ErrConflict).WithHint("it is tried again")
	}
	if err == nil {
		if !options.DryRun {
			metrics.Writes.WithLabelValues(ref.Kind.Name).Inc()
			c.cache.put(s, ref, stored.Object)
		}
		return stored.Object, nil
	}
	c.cache.drop(ref) // A request that timed out may still have been stored.
	if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err) && live != nil {
		metrics.Conflicts.WithLabelValues(ref.Kind.Name).Inc()
		return nil, ref.Errorf("%w", ErrConflict).WithHint("it is tried again; if this lasts, find what keeps writing it")
	}
	return nil, explain(ref, "write", err)
}

// write sends a create, a JSON merge patch that carries resourceVersion, or an update where RBAC allows no patch.
func (c *Client) write(
	ctx context.Context, api dynamic.ResourceInterface, ref traffic.Ref, live, next resource.Object, options WriteOptions,
) (*unstructured.Unstructured, error) {
	var dryRun, subresources []string
	if options.DryRun {
		dryRun = []string{metav1.DryRunAll}
	}
	if options.Status {
		subresources = []string{"status"}
	}
	// The default validation would only warn, and costs the API server a second parse.
	const validation = metav1.FieldValidationIgnore
	if live == nil {
		create := metav1.CreateOptions{DryRun: dryRun, FieldManager: c.options.FieldManager, FieldValidation: validation}
		return api.Create(ctx, &unstructured.Unstructured{Object: next}, create)
	}
	if !options.managedFields {
		live, next = trim(live), trim(next) // Either side may come from the cache.
	}
	// An update that has no managedFields leaves them as they are.
	update := metav1.UpdateOptions{DryRun: dryRun, FieldManager: c.options.FieldManager, FieldValidation: validation}
	if ref.Kind.NoListOrPatch {
		return api.Update(ctx, &unstructured.Unstructured{Object: next}, update)
	}
	// The old side lacks resourceVersion, so the patch carries it.
	before := resource.Without(live, "metadata", "resourceVersion")
	body, err := jsonpatch.CreateMergePatch([]byte(resource.Text(before)), []byte(resource.Text(next)))
	if err != nil {
		return nil, err
	}
	patch := metav1.PatchOptions{DryRun: dryRun, FieldManager: c.options.FieldManager, FieldValidation: validation}
	stored, err := api.Patch(ctx, ref.Name, types.MergePatchType, body, patch, subresources...)
	if !apierrors.IsForbidden(err) || !ref.Kind.NeedsRole {
		return stored, err
	}
	// For the kinds that stock RBAC lacks, Argo's Helm chart grants update and no patch.
	stored, updateErr := api.Update(ctx, &unstructured.Unstructured{Object: next}, update)
	if apierrors.IsForbidden(updateErr) {
		return nil, err // It names the right that our role gives.
	}
	return stored, updateErr
}

// Update reads an object and writes what edit makes of it, again after a
// conflict. An edit that changes nothing, or an object that is gone, needs no write.
func (c *Client) Update(
	ctx context.Context, ref traffic.Ref, options WriteOptions, edit func(resource.Object) (resource.Object, error),
) error {
	return RetryOnConflict(func() error {
		live, err := c.GetCached(ctx, ref)
		if errors.Is(err, traffic.ErrNotFound) {
			return nil
		} else if err != nil {
			return err
		}
		next, err := edit(live)
		if err != nil || resource.Equal(live, next) {
			return err
		}
		_, err = c.Write(ctx, ref, live, next, options)
		return err
	})
}

// UpdateRolloutStatus is Update for the status of a Rollout, which edit changes
// in place. Fields that our types do not know stay as they are.
func (c *Client) UpdateRolloutStatus(
	ctx context.Context, key types.NamespacedName, edit func(*v1alpha1.Rollout) error,
) error {
	options := WriteOptions{Status: true}
	return c.Update(ctx, traffic.RolloutRef(key), options, func(live resource.Object) (resource.Object, error) {
		ro, err := rollout.Decode(live)
		if err != nil {
			return nil, err
		}
		before := resource.Text(v1alpha1.Rollout{Status: ro.Status})
		if err := edit(ro); err != nil {
			return nil, err
		}
		patch, err := jsonpatch.CreateMergePatch([]byte(before), []byte(resource.Text(v1alpha1.Rollout{Status: ro.Status})))
		if err != nil {
			return nil, err
		}
		next, err := jsonpatch.MergePatch([]byte(resource.Text(live)), patch)
		if err != nil {
			return nil, err
		}
		return resource.Parse(next)
	})
}
