package cluster

import (
	"slices"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/doc"
)

// otherManagers lists the managedFields entries that are neither ours nor for a subresource.
func (c *Cluster) otherManagers(o doc.Object) []any {
	return slices.DeleteFunc(slices.Clone(doc.List(o, "metadata", "managedFields")), func(entry any) bool {
		return doc.String(entry, "manager") == c.options.FieldManager || doc.String(entry, "subresource") != ""
	})
}

// LastWriter names the field manager, other than ours, that last changed an object. It may be empty.
func (c *Cluster) LastWriter(o doc.Object) string {
	var name, latest string
	for _, entry := range c.otherManagers(o) {
		if at := doc.String(entry, "time"); at >= latest {
			name, latest = doc.String(entry, "manager"), at
		}
	}
	return name
}

// Writers names the field managers, other than ours, that manage one of the paths or a list or text that holds it.
func (c *Cluster) Writers(o doc.Object, paths [][]string) []string {
	var names []string
	for _, entry := range c.otherManagers(o) {
		if slices.ContainsFunc(paths, func(path []string) bool { return manages(doc.Map(entry, "fieldsV1"), path) }) {
			names = append(names, doc.String(entry, "manager"))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func manages(fields doc.Object, path []string) bool {
	for _, key := range path {
		if fields = doc.Map(fields, "f:"+key); len(fields) == 0 {
			break
		}
	}
	return fields != nil
}
