package manifest

import (
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"
)

// position is the line of a key or list item, and of all below it. It is far smaller than the parser's node.
type position struct {
	key   string
	line  int
	below []position
}

func positionsBelow(node *yaml.Node) []position {
	if node == nil {
		return nil
	}
	var below []position
	switch node.Kind {
	case yaml.MappingNode:
		below = make([]position, 0, len(node.Content)/2)
		for pair := range slices.Chunk(node.Content, 2) {
			below = append(below, position{key: pair[0].Value, line: pair[0].Line, below: positionsBelow(pair[1])})
		}
	case yaml.SequenceNode:
		below = make([]position, len(node.Content))
		for i, item := range node.Content {
			below[i] = position{key: strconv.Itoa(i), line: item.Line, below: positionsBelow(item)}
		}
	default:
	}
	return below
}

// LineOf is the line of a field, whose path has keys and list indexes. Where the field is
// missing or comes from an alias, it is that of its nearest parent. In JSON it is the object's.
func (o Object) LineOf(path ...string) int {
	line, below := o.Line, o.positions
	for _, key := range path {
		i := slices.IndexFunc(below, func(p position) bool { return p.key == key })
		if i < 0 {
			break
		}
		line, below = below[i].line, below[i].below
	}
	return line
}

// Place is the file and line in which to edit a field.
func (o Object) Place(path ...string) (file string, line int) {
	if o.Locate != nil {
		return o.Locate(path)
	}
	return o.File, o.LineOf(path...)
}
