package manifest

import (
	"maps"
	"math"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

const maxDepth = 200

// oldBooleans are YAML 1.1's, which kubectl still reads.
var oldBooleans = map[string]bool{
	"y": true, "Y": true, "yes": true, "Yes": true, "YES": true, "on": true, "On": true, "ON": true,
	"n": false, "N": false, "no": false, "No": false, "NO": false, "off": false, "Off": false, "OFF": false,
}

// converter turns YAML into JSON values. The library's own guard counts
// aliases, not their size, so it would let a few aliases of a long text through.
type converter struct {
	// budget is how many more bytes the values may take.
	budget int
	// aliased is how many more values may lie in an anchor or come from an alias. The parser keeps every anchor.
	aliased int
	// shared counts the anchors and aliases around the present value.
	shared int
}

func (c *converter) convert(node *yaml.Node, depth int) (any, error) {
	c.budget -= 1 + len(node.Value)
	if node.Anchor != "" || node.Kind == yaml.AliasNode {
		c.shared++
		defer func() { c.shared-- }()
	}
	c.aliased -= min(c.shared, 1)
	if c.budget < 0 || c.aliased < 0 || depth > maxDepth {
		return nil, errorAt("", node.Line, "its aliases or nesting expand past the limit").
			withHint("write the repeated values out, or remove them")
	}
	switch node.Kind {
	case yaml.DocumentNode:
		return c.convert(node.Content[0], depth)
	case yaml.AliasNode:
		return c.convert(node.Alias, depth+1)
	case yaml.MappingNode:
		return c.mapping(node, depth+1)
	case yaml.SequenceNode:
		list := make([]any, len(node.Content))
		for i, item := range node.Content {
			var err error
			list[i], err = c.convert(item, depth+1)
			if err != nil {
				return nil, err
			}
		}
		return list, nil
	default:
		return scalar(node), nil
	}
}

// mapping converts a mapping, with its merge keys. The later of two equal keys wins, as in kubectl.
func (c *converter) mapping(node *yaml.Node, depth int) (any, error) {
	object, merged := make(resource.Object, len(node.Content)/2), resource.Object{}
	for i := 0; i+1 < len(node.Content); i += 2 {
		key := node.Content[i]
		if key.Kind == yaml.AliasNode {
			key = key.Alias
		}
		if key.Kind != yaml.ScalarNode {
			return nil, errorAt("", key.Line, "a key is not text")
		}
		c.budget -= len(key.Value)
		value, err := c.convert(node.Content[i+1], depth)
		if err != nil {
			return nil, err
		}
		if key.Tag != "!!merge" {
			object[key.Value] = value
			continue
		}
		for _, source := range slices.Backward(append([]any{value}, resource.List(value)...)) {
			maps.Copy(merged, resource.Map(source))
		}
	}
	if len(merged) == 0 {
		return object, nil
	}
	maps.Copy(merged, object)
	return merged, nil
}

func scalar(node *yaml.Node) any {
	var whole int64
	var number float64
	var truth bool
	switch tag := node.ShortTag(); {
	case tag == "!!null":
		return nil
	case tag == "!!bool" && node.Decode(&truth) == nil:
		return truth
	case tag == "!!int" && node.Decode(&whole) == nil:
		return whole
	case tag == "!!float" && node.Decode(&number) == nil && !math.IsNaN(number) && !math.IsInf(number, 0):
		if number == math.Trunc(number) && math.Abs(number) < 1<<53 {
			return int64(number)
		}
		return number
	}
	if truth, old := oldBooleans[node.Value]; old && node.Style == 0 {
		return truth
	}
	return node.Value
}
