package migrate

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

// change returns its next edits to a trafficRouting, and none once it is complete.
// It finds its entries by their paths, since the text is parsed again after each call.
type change func(s *source, routing *yaml.Node, unit string) ([]edit, error)

// findPath follows only keys that are written out. A move that misses an entry
// behind an alias is caught when the result is read back.
func findPath(n *yaml.Node, path ...string) (e entry, ok bool) {
	for _, key := range path {
		if e, ok = find(n, key); !ok {
			break
		}
		n = e.value()
	}
	return e, ok
}

// rename gives an entry another key, in the same quotes.
func rename(to string, path ...string) change {
	return func(s *source, routing *yaml.Node, _ string) ([]edit, error) {
		e, ok := findPath(routing, path...)
		if !ok {
			return nil, nil
		}
		at, old := s.offset(e.key()), s.keyText(e)
		return []edit{{span{at, at + len(old)}, strings.Replace(old, e.key().Value, to, 1)}}, nil
	}
}

// amendAt takes the mapping at a path from have to want.
func amendAt(have, want resource.Object, path ...string) change {
	return func(s *source, routing *yaml.Node, _ string) ([]edit, error) {
		e, ok := findPath(routing, path...)
		if !ok {
			return nil, errShared
		}
		return s.amend(e.value(), have, want)
	}
}

// lower moves some entries of the mapping at a path to the end of the one that under leads to from there.
// What is missing of under is made in their place.
func lower(keys, under []string, path ...string) change {
	return func(s *source, routing *yaml.Node, unit string) ([]edit, error) {
		parent := routing
		if e, ok := findPath(routing, path...); ok {
			parent = e.value()
		} else if len(path) > 0 {
			return nil, nil
		}
		moved := slices.DeleteFunc(entries(parent), func(e entry) bool { return !slices.Contains(keys, e.key().Value) })
		if len(moved) == 0 {
			return nil, nil
		}
		found, edits, err := s.open(parent, under, unit)
		if err != nil || len(edits) > 0 {
			return edits, err
		}
		var home *entry
		if len(found) > 0 {
			home = &found[len(found)-1]
		}
		for _, e := range moved {
			if empty, ok := findPath(parent, append(slices.Clip(under), e.key().Value)...); ok {
				return s.remove(empty), nil
			}
		}
		if isFlow(parent) {
			return s.sinkFlow(moved, home, under[len(found):], unit), nil
		}
		return s.sinkLines(moved, home, under[len(found):], unit), nil
	}
}

// open returns as many entries of a path as are there. If lines cannot be moved
// in or out of one of them, it returns the edits that unfold it.
func (s *source) open(n *yaml.Node, path []string, unit string) (found []entry, edits []edit, err error) {
	at := n
	for _, key := range path {
		e, ok := find(at, key)
		if !ok {
			break
		}
		at = e.value()
		if at.Kind == yaml.AliasNode {
			return nil, nil, errShared
		}
		if !isFlow(n) && (isFlow(at) || isNull(at) && at.Value != "") {
			edits, err = s.unfold(e, unit)
			return nil, edits, err
		}
		found = append(found, e)
	}
	return found, nil, nil
}

// hoist moves the routers of a plugin's block up into trafficRouting, and drops the keys that are left empty.
func hoist(routers []string, plugin string) change {
	return func(s *source, routing *yaml.Node, unit string) ([]edit, error) {
		if ours, ok := findPath(routing, "plugins", plugin); !ok || len(entries(ours.value())) == 0 {
			return nil, nil
		}
		found, edits, err := s.open(routing, []string{"plugins", plugin}, unit)
		if err != nil || len(edits) > 0 {
			return edits, err
		}
		for _, router := range routers {
			if empty, ok := find(routing, router); ok {
				return s.remove(empty), nil
			}
		}
		if isFlow(routing) {
			return s.hoistFlow(found[0], found[1]), nil
		}
		return s.hoistLines(found[0], found[1]), nil
	}
}

// raise moves an entry out of its parent, to stand after it. A parent that is left empty goes.
func raise(path ...string) change {
	return func(s *source, routing *yaml.Node, unit string) ([]edit, error) {
		e, ok := findPath(routing, path...)
		if !ok {
			return nil, nil
		}
		parent, _ := findPath(routing, path[:len(path)-1]...)
		switch {
		case isFlow(parent.parent):
			return s.raiseFlow(e, parent)
		case isFlow(e.parent):
			return s.unfold(parent, unit)
		}
		return s.raiseLines(e, parent), nil
	}
}

func (s *source) raiseLines(e, parent entry) []edit {
	margin, lines := indent(parent.key()), s.lines(parent)
	if e.alone() {
		body := s.text[s.nextLine(lines.start):lines.end]
		return []edit{{lines, s.remark(parent, margin) + shift(body, indent(e.key()), margin)}}
	}
	moved := s.headed(e)
	return []edit{{moved, ""}, {span{lines.end, lines.end}, shift(s.of(moved), indent(e.key()), margin)}}
}

func (s *source) raiseFlow(e, parent entry) ([]edit, error) {
	text := s.nest([][]entry{{e}}, nil, s.mannerOf(parent, ""))
	if !e.alone() {
		return append(s.cut([]entry{e}), s.insert(parent, text)), nil
	}
	if s.scan(e.parent).commented {
		return nil, errLayout
	}
	return []edit{s.replace(parent, text)}, nil
}
