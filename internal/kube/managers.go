package kube

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/lists"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/record"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// LastWriter returns the field manager other than ours that changed an object last, or "" if there is none.
func (c *Client) LastWriter(o resource.Object) string {
	names := latestManagers(o, c.IsOtherManager)
	if len(names) == 0 {
		return ""
	}
	return names[len(names)-1]
}

// LatestManagers returns the field managers that changed an object last, which may include ours.
func LatestManagers(o resource.Object) []string {
	return latestManagers(o, func(string) bool { return true })
}

// latestManagers returns, of the managers that include accepts, those with the latest time in managedFields.
// There may be several, since the times have whole seconds. Writes to a subresource do not count.
func latestManagers(o resource.Object, include func(name string) bool) []string {
	var names []string
	var latest string
	for _, entry := range resource.List(o, "metadata", "managedFields") {
		name, at := resource.String(entry, "manager"), resource.String(entry, "time")
		if !include(name) || resource.String(entry, "subresource") != "" || at < latest {
			continue
		}
		if at > latest {
			names, latest = nil, at
		}
		names = lists.AppendNew(names, name)
	}
	return names
}

// LastWriteTime returns when a manager of a field last wrote an object, which is no earlier than the field's last
// change. It is zero if the field has no manager. The path is spelt as in fieldsV1, such as "f:status", "f:abort".
func LastWriteTime(o resource.Object, path ...string) time.Time {
	var last time.Time
	for _, entry := range resource.List(o, "metadata", "managedFields") {
		written, _ := time.Parse(time.RFC3339, resource.String(entry, "time"))
		if resource.Get(resource.Get(entry, "fieldsV1"), path...) != nil && written.After(last) {
			last = written
		}
	}
	return last
}

// IsOtherManager is false for our own field manager.
func (c *Client) IsOtherManager(name string) bool { return name != c.options.FieldManager }

// trimKeepingManagers is trim, but it leaves what LatestManagers and resource.StatusManager read. A repair takes
// the other writer's fields over, so afterwards the object no longer names it.
func trimKeepingManagers(o resource.Object) resource.Object {
	entries := lists.Map(LatestManagers(o), func(name string) any { return resource.Object{"manager": name} })
	if name := resource.StatusManager(o); name != "" {
		entries = append(entries, resource.Object{"manager": name, "subresource": "status"})
	}
	if len(entries) == 0 {
		return trim(o)
	}
	return resource.With(trim(o), entries, "metadata", "managedFields")
}

// Relinquish removes from our entries in managedFields each field that has its original value, so that the team's
// server-side apply meets no conflict there. That takes a write of its own, since a write owns what it changes. An
// object that nobody else has written stays ours.
func (c *Client) Relinquish(
	ctx context.Context, ref traffic.Ref, original func(resource.Object) resource.Object,
) error {
	err := RetryOnConflict(func() error {
		live, err := c.Get(ctx, ref)
		if err != nil || c.LastWriter(live) == "" {
			return err
		}
		entries := slices.Clone(resource.List(live, "metadata", "managedFields"))
		for i, entry := range entries {
			if resource.String(entry, "manager") == c.options.FieldManager {
				kept := WithoutPutBack(resource.Map(entry, "fieldsV1"), live, original(live))
				entries[i] = resource.With(resource.Map(entry), kept, "fieldsV1")
			}
		}
		next := resource.With(live, entries, "metadata", "managedFields")
		if !resource.Equal(live, next) {
			_, err = c.Write(ctx, ref, live, next, WriteOptions{managedFields: true})
		}
		return err
	})
	if errors.Is(err, traffic.ErrNotFound) {
		return nil
	}
	return err
}

// WithoutPutBack returns a manager's fieldsV1 without the annotations and keys of spec that are equal in live and
// original. A key of spec is the smallest unit, since the routed lists are atomic.
func WithoutPutBack(fields, live, original resource.Object) resource.Object {
	for _, path := range [][]string{{"spec"}, {"metadata", "annotations"}} {
		parent := lists.Map(path, func(key string) string { return "f:" + key })
		for member := range resource.Map(fields, parent...) {
			key, isField := strings.CutPrefix(member, "f:")
			putBack := resource.Equal(resource.Map(live, path...)[key], resource.Map(original, path...)[key])
			if isField && putBack && key != record.Annotation {
				fields = withoutMember(fields, append(parent, member))
			}
		}
	}
	return fields
}

// withoutMember removes a path from a fieldsV1, and the parents that this leaves empty. An empty set owns its field.
func withoutMember(fields resource.Object, path []string) resource.Object {
	fields = resource.Without(fields, path...)
	if parent := path[:len(path)-1]; len(parent) > 0 && len(resource.Map(fields, parent...)) == 0 {
		return withoutMember(fields, parent)
	}
	return fields
}
