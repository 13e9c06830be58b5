package kube

import "github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"

// LastWriter names the field manager, other than ours or a subresource's, that last changed an object. It may be empty.
func (c *Client) LastWriter(o resource.Object) string {
	var name, latest string
	for _, entry := range resource.List(o, "metadata", "managedFields") {
		manager, at := resource.String(entry, "manager"), resource.String(entry, "time")
		if manager != c.options.FieldManager && resource.String(entry, "subresource") == "" && at >= latest {
			name, latest = manager, at
		}
	}
	return name
}
