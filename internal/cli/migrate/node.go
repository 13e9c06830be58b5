package migrate

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// entry is one key of a mapping, with its value.
type entry struct {
	parent *yaml.Node
	index  int
}

func (e entry) key() *yaml.Node   { return e.parent.Content[2*e.index] }
func (e entry) value() *yaml.Node { return e.parent.Content[2*e.index+1] }
func (e entry) last() bool        { return 2*e.index+2 == len(e.parent.Content) }
func (e entry) next() entry       { return entry{e.parent, e.index + 1} }

// hasInlineValue reports whether an entry in block style has a value in flow style, or an explicit null. Lines cannot
// be moved in or out of such a value.
func (e entry) hasInlineValue() bool {
	value := e.value()
	return !isFlow(e.parent) && (isFlow(value) || value.Tag == "!!null" && value.Value != "")
}

// below finds the entry at a path. It follows only keys that are written out.
func (e entry) below(path ...string) (_ entry, ok bool) {
	for _, key := range path {
		if e, ok = find(e.value(), key); !ok {
			return e, false
		}
	}
	return e, true
}

// runsBelow returns the entry at a path, and those entries of its mapping that have one of the keys. Entries that
// follow each other are grouped into one run.
func (e entry) runsBelow(path, keys []string) (parent entry, runs [][]entry) {
	parent, ok := e.below(path...)
	if !ok {
		return parent, nil
	}
	var last entry
	for _, child := range entries(parent.value()) {
		if !slices.Contains(keys, child.key().Value) {
			continue
		}
		if last.next() != child {
			runs = append(runs, nil)
		}
		runs[len(runs)-1], last = append(runs[len(runs)-1], child), child
	}
	return parent, runs
}

// entries lists what is written out in a mapping, and nothing for any other node.
func entries(n *yaml.Node) []entry {
	if n.Kind != yaml.MappingNode {
		return nil
	}
	all := make([]entry, len(n.Content)/2)
	for i := range all {
		all[i] = entry{n, i}
	}
	return all
}

// find returns an entry that has one of the keys. The later of two wins, as in kubectl.
func find(n *yaml.Node, keys ...string) (entry, bool) {
	for _, e := range slices.Backward(entries(n)) {
		if slices.Contains(keys, e.key().Value) {
			return e, true
		}
	}
	return entry{}, false
}

func resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

// lookup finds the entry at a path as a reader would, through aliases and merge keys.
func lookup(n *yaml.Node, path ...string) (entry, bool) {
	n = resolve(n)
	e, ok := find(n, path[0])
	if merge, merges := find(n, "<<"); !ok && merges {
		for _, base := range append([]*yaml.Node{merge.value()}, items(merge.value())...) {
			e, ok = lookup(base, path[0])
			if ok {
				break
			}
		}
	}
	if !ok || len(path) == 1 {
		return e, ok
	}
	return lookup(e.value(), path[1:]...)
}

func items(n *yaml.Node) []*yaml.Node {
	n = resolve(n)
	if n.Kind == yaml.SequenceNode {
		return n.Content
	}
	return nil
}

func isFlow(n *yaml.Node) bool { return n.Style&yaml.FlowStyle != 0 }

// routings lists the trafficRouting entry of each Rollout among the nodes, in order.
func routings(nodes []*yaml.Node) []entry {
	var found []entry
	for _, n := range nodes {
		var kind string
		if e, ok := lookup(n, "kind"); ok {
			kind = resolve(e.value()).Value
		}
		if list, ok := lookup(n, "items"); ok && strings.HasSuffix(kind, "List") {
			found = append(found, routings(items(list.value()))...)
		} else if e, ok := lookup(n, routingPath...); ok && kind == "Rollout" {
			found = append(found, e)
		}
		found = append(found, routings(items(n))...)
	}
	return found
}
