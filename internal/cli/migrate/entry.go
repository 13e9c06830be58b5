package migrate

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

func (s *source) keyText(e entry) string {
	at := s.offset(e.key())
	if c := s.text[at]; c == '"' || c == '\'' {
		return s.tokenAt(at)
	}
	return s.text[at : at+len(e.key().Value)]
}

// covering is the span of a run of entries. In block style it has the comments above and beside them.
func (s *source) covering(run ...entry) span {
	first, last := run[0], run[len(run)-1]
	if !isFlow(first.parent) {
		return span{s.top(first), s.bottom(last)}
	}
	items := s.scan(first.parent).items
	return span{items[first.index].start, items[last.index].end}
}

// valueEnd is where an entry ends, short of a comment beside a value of one line.
func (s *source) valueEnd(e entry) int {
	value := e.value()
	at, end := s.offset(value), s.covering(e).end
	isPlain := value.Kind == yaml.ScalarNode && value.Style == 0
	switch {
	case isFlow(e.parent):
		return end
	case isFlow(value):
		return s.scan(value).close + 1
	case value.Kind == yaml.ScalarNode && (s.text[at] == '"' || s.text[at] == '\''):
		return at + len(s.tokenAt(at))
	case isPlain && strings.HasPrefix(ascii(s.text[at:max(at, end)]), value.Value):
		return at + len(value.Value)
	}
	return len(strings.TrimRight(s.text[:end], " \t"))
}

func (s *source) replace(e entry, text string) edit {
	return edit{span{s.offset(e.key()), s.valueEnd(e)}, text}
}

// cut removes runs of entries from their mapping, with their comments, so that they can be written elsewhere.
func (s *source) cut(runs ...[]entry) (edits []edit) {
	for _, run := range runs {
		if isFlow(run[0].parent) {
			edits = append(edits, s.cutFlow(run)...)
		} else {
			edits = append(edits, s.dropLines(s.covering(run...)))
		}
	}
	return edits
}

// remove deletes an entry, and leaves the comment above it.
func (s *source) remove(e entry) []edit {
	switch {
	case isFlow(e.parent):
		return s.cutFlow([]entry{e})
	case s.startsLine(e.key()) || e.last():
		return []edit{s.dropLines(span{s.offset(e.key()), s.bottom(e)})}
	}
	return []edit{{span{s.offset(e.key()), s.offset(e.next().key())}, ""}} // It shares its line with a list's dash.
}

// placement says whether new entries go before or after an existing one.
type placement bool

const before, after placement = false, true

// insert puts new entries beside e.
func (s *source) insert(at placement, e entry, text string) edit {
	own, separator := s.covering(e), s.layoutOf(e, "").separator()
	if at == before {
		return edit{span{own.start, own.start}, text + separator}
	}
	return edit{span{own.end, own.end}, separator + text}
}

// encodeInline returns a value on one line: as JSON if the key beside it has double quotes, and otherwise as YAML.
func encodeInline(value any, beside *yaml.Node) string {
	var n yaml.Node
	if beside.Style&yaml.DoubleQuotedStyle != 0 || n.Encode([]any{value}) != nil {
		return resource.Text(value)
	}
	n.Style = yaml.FlowStyle // In a list, so that it is quoted as flow style needs.
	text, err := yaml.Marshal(&n)
	if err != nil {
		return resource.Text(value)
	}
	return string(text[1 : len(text)-2])
}

// amend returns the next edit that takes a mapping from have to want, and records
// it in have. It returns none once they are equal, or if a key is not written out.
func (s *source) amend(n *yaml.Node, have, want resource.Object) []edit {
	var stale []entry
	for _, key := range slices.Sorted(maps.Keys(have)) {
		value, stays := want[key]
		if stays && reflect.DeepEqual(have[key], value) {
			continue
		}
		e, ok := find(n, key)
		if !ok {
			return nil
		}
		if !stays {
			stale = append(stale, e)
			continue
		}
		if child, had, wanted, ok := differing(e.value(), have[key], value); ok {
			return s.amend(child, had, wanted)
		}
		have[key] = value
		return []edit{s.replace(e, s.keyText(e)+": "+encodeInline(value, e.key()))}
	}
	all := entries(n)
	for _, key := range slices.Sorted(maps.Keys(want)) {
		if _, ok := have[key]; ok || len(all) == 0 {
			continue
		}
		have[key] = want[key]
		text := encodeInline(key, all[0].key()) + ": " + encodeInline(want[key], all[0].key())
		if len(stale) == 0 {
			return []edit{s.insert(after, all[len(all)-1], text)}
		}
		delete(have, stale[0].key().Value)
		return []edit{s.replace(stale[0], text)}
	}
	if len(stale) == 0 {
		return nil
	}
	delete(have, stale[0].key().Value)
	return s.remove(stale[0])
}

// differing finds the first mapping within a value that can be amended key by key.
func differing(n *yaml.Node, have, want any) (node *yaml.Node, had, wanted resource.Object, ok bool) {
	if had, wanted := resource.Map(have), resource.Map(want); len(had) > 0 && len(wanted) > 0 {
		return n, had, wanted, true
	}
	haves, wants := resource.List(have), resource.List(want)
	if n.Kind == yaml.SequenceNode && len(haves) == len(wants) && len(haves) == len(n.Content) {
		for i := range haves {
			if !reflect.DeepEqual(haves[i], wants[i]) {
				return differing(n.Content[i], haves[i], wants[i])
			}
		}
	}
	return nil, nil, nil, false
}
