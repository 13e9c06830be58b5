package migrate

import (
	"strings"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

// change returns the next edits of one change to a trafficRouting. It returns none once it is complete, or if it cannot
// go on, as behind an alias, which is caught when the result is read back. The text is parsed again after each call, so
// that no change has to allow for another.
type change func(s *source, routing entry) []edit

// rename gives an entry another key, in the same quotes.
func rename(to string, path ...string) change {
	return func(s *source, routing entry) []edit {
		e, ok := routing.below(path...)
		if !ok {
			return nil
		}
		at, old := s.offset(e.key()), s.keyText(e)
		return []edit{{span{at, at + len(old)}, strings.Replace(old, e.key().Value, to, 1)}}
	}
}

// amendAt edits the mapping at a path, which has the values have, until it has the values want.
func amendAt(have, want resource.Object, path ...string) change {
	return func(s *source, routing entry) []edit {
		e, ok := routing.below(path...)
		if !ok {
			return nil
		}
		return s.amend(e.value(), have, want)
	}
}

// moveDown moves the given keys of the mapping at path into the mapping at under, which is relative to path. It creates
// the missing part of under where the keys were.
func moveDown(keys, under []string, path ...string) change {
	return func(s *source, routing entry) []edit {
		parent, moved := routing.runsBelow(path, keys)
		if len(moved) == 0 {
			return nil
		}
		target, missing, unit := parent, under, s.unit(routing)
		for ; len(missing) > 0; missing = missing[1:] {
			e, ok := target.below(missing[0])
			if !ok {
				break
			}
			if e.hasInlineValue() {
				return s.toBlockStyle(e, unit)
			}
			target = e
		}
		if empty, ok := find(target.value(), keys...); ok && len(missing) == 0 {
			return s.remove(empty)
		}
		if target == parent {
			text := s.nest(moved, missing, s.layoutOf(moved[0][0], unit))
			return append(s.cut(moved[1:]...), edit{s.covering(moved[0]...), text})
		}
		return append(s.cut(moved...), s.extend(target, moved, missing, unit))
	}
}

// extend adds runs of entries, under keys, to the end of the mapping that is target's value.
func (s *source) extend(target entry, runs [][]entry, keys []string, unit string) edit {
	if children := entries(target.value()); len(children) > 0 {
		last := children[len(children)-1]
		return s.insert(after, last, s.nest(runs, keys, s.layoutOf(last, unit)))
	}
	m := s.layoutOf(target, unit)
	value := m.braces(s.nest(runs, keys, m.deeper()))
	if m.flow {
		return s.replace(target, s.keyText(target)+m.colon+value)
	}
	end := s.bottom(target) // A comment may stand beside the bare key.
	return edit{span{end, end}, value}
}

// moveUp moves the given keys out of the mapping at a path, and makes them its siblings. A mapping that is left empty
// is removed.
func moveUp(at placement, keys []string, path ...string) change {
	return func(s *source, routing entry) []edit {
		parent, moved := routing.runsBelow(path, keys)
		if len(moved) == 0 {
			return nil
		}
		switch empty, taken := find(parent.parent, keys...); {
		case taken:
			return s.remove(empty)
		case parent.hasInlineValue():
			return s.toBlockStyle(parent, s.unit(routing))
		case len(moved[0]) == len(entries(parent.value())):
			return []edit{s.unwrap(parent)}
		}
		return append(s.cut(moved...), s.insert(at, parent, s.nest(moved, nil, s.layoutOf(parent, ""))))
	}
}

// unwrap puts the entries of a mapping in its place. The comments at its key and its braces go above them.
func (s *source) unwrap(parent entry) edit {
	children, whole := entries(parent.value()), span{s.offset(parent.key()), s.covering(parent).end}
	inner, margin := s.margin(children[0].key()), s.margin(parent.key())
	if !isFlow(parent.value()) {
		keyLine := s.lines[s.lineOf(whole.start)]
		keyComment := comment.FindString(s.of(keyLine))
		if keyComment == "" {
			whole = s.dropLines(whole).span
		}
		return edit{whole, keyComment + shift(s.text[keyLine.end:whole.end], inner, margin)}
	}
	body := s.covering(children...)
	lines := comment.FindAllString(s.text[whole.start:body.start]+"\n"+s.text[body.end:whole.end], -1)
	return edit{whole, strings.Join(append(lines, shift(s.of(body), inner, margin)), s.eol(parent.key())+margin)}
}
