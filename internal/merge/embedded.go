package merge

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tailscale/hujson"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

// Limits on JSON inside an annotation.
const (
	MaxEmbedded = 64 << 10
	maxDepth    = 32
)

// ParseEmbedded decodes JSON whose keys ignore case. Of two spellings of one
// key the later wins, as it does for the AWS Load Balancer Controller.
func ParseEmbedded(text string) (any, error) {
	_, value, err := parseEmbedded(text, true)
	return value, err
}

// ParseAnySize is ParseEmbedded without the limits.
func ParseAnySize(text string) (any, error) {
	_, value, err := parseEmbedded(text, false)
	return value, err
}

func parseEmbedded(text string, limited bool) (hujson.Value, any, error) {
	if limited && len(text) > MaxEmbedded {
		return hujson.Value{}, nil, fmt.Errorf("is %d bytes long, over the limit of %d", len(text), MaxEmbedded)
	}
	// hujson would also accept comments and trailing commas.
	if err := json.Unmarshal([]byte(text), new(json.RawMessage)); err != nil {
		return hujson.Value{}, nil, fmt.Errorf("is not JSON (%w)", err)
	}
	tree, err := hujson.Parse([]byte(text))
	if err != nil {
		return tree, nil, fmt.Errorf("is not JSON (%w)", err)
	}
	if limited && depth(tree) > maxDepth {
		return tree, nil, fmt.Errorf("is nested deeper than the limit of %d", maxDepth)
	}
	return tree, decode(tree), nil
}

// embedded merges the JSON inside a string. It edits the text only where values change, so layout and
// spelling stay. Reverting never fails, since an abort relies on it: it ignores the limits, and leaves
// alone a text that is no JSON object.
func embedded(live any, base Base, want *Want, shape *Shape) (any, error) {
	text, _ := live.(string)
	if strings.TrimSpace(text) == "" {
		text = "{}"
	}
	tree, was, err := parseEmbedded(text, want != nil && !want.anySize)
	object, ok := was.(resource.Object)
	switch {
	case !ok && want == nil:
		return live, nil
	case err != nil:
		return nil, err
	case !ok:
		return nil, errors.New("is not a JSON object")
	}
	merged, err := merger{fold: true, capital: usesCapitalKeys(object)}.object(object, base, want, shape)
	if err != nil || merged == nil {
		return nil, err
	}
	if resource.Equal(was, merged) {
		return live, nil
	}
	rewrite(&tree, merged)
	return string(tree.Pack()), nil
}

// usesCapitalKeys reports whether most keys begin with a capital. It is also true of an empty document, because Argo
// spells a new one that way.
func usesCapitalKeys(o resource.Object) bool {
	balance := 0
	for key := range o {
		if key != "" && unicode.IsUpper(rune(key[0])) {
			balance++
		} else {
			balance--
		}
	}
	return balance > 0 || len(o) == 0
}

func depth(v hujson.Value) int {
	deepest := 0
	switch node := v.Value.(type) {
	case *hujson.Object:
		for _, member := range node.Members {
			deepest = max(deepest, depth(member.Value))
		}
	case *hujson.Array:
		for _, element := range node.Elements {
			deepest = max(deepest, depth(element))
		}
	}
	return deepest + 1
}

func decode(v hujson.Value) any {
	switch node := v.Value.(type) {
	case *hujson.Object:
		out := resource.Object{}
		for _, i := range lastSpellings(node) {
			out[memberName(node.Members[i])] = decode(node.Members[i].Value)
		}
		return out
	case *hujson.Array:
		out := make([]any, len(node.Elements))
		for i, element := range node.Elements {
			out[i] = decode(element)
		}
		return out
	case hujson.Literal:
		switch node.Kind() {
		case '"':
			return unquote(node)
		case 't', 'f':
			return node.Bool()
		case '0':
			if n, err := strconv.ParseInt(string(node), 10, 64); err == nil {
				return n
			}
			return json.Number(node)
		}
	}
	return nil
}

// lastSpellings maps each key, case-folded, to the index of the last member that spells it. That member's value counts.
func lastSpellings(o *hujson.Object) map[string]int {
	last := make(map[string]int, len(o.Members))
	for i, member := range o.Members {
		last[foldKey(memberName(member))] = i
	}
	return last
}

func foldKey(key string) string { return strings.ToLower(strings.ToUpper(key)) }

func memberName(m hujson.ObjectMember) string {
	name, _ := m.Name.Value.(hujson.Literal)
	return unquote(name)
}

func unquote(text hujson.Literal) string {
	if len(text) < 2 || slices.Contains(text, '\\') || !utf8.Valid(text) {
		return text.String()
	}
	return string(text[1 : len(text)-1])
}

// rewrite makes v hold value, keeping the order and white space of what stays.
func rewrite(v *hujson.Value, value any) {
	if resource.Equal(decode(*v), value) {
		return
	}
	switch node := v.Value.(type) {
	case *hujson.Object:
		if object, ok := value.(resource.Object); ok {
			rewriteObject(node, object)
			return
		}
	case *hujson.Array:
		if list, ok := value.([]any); ok {
			rewriteArray(node, list)
			return
		}
	}
	v.Value = literal(value).Value
}

func rewriteObject(node *hujson.Object, object resource.Object) {
	last := lastSpellings(node)
	var members []hujson.ObjectMember
	fresh := maps.Clone(object)
	for i, member := range node.Members {
		winner := last[foldKey(memberName(member))]
		name := memberName(node.Members[winner])
		value, stays := object[name]
		delete(fresh, name)
		switch {
		case !stays:
		case i == winner:
			rewrite(&member.Value, value)
			members = append(members, member)
		case resource.Equal(decode(node.Members[winner].Value), value):
			members = append(members, member) // An overridden spelling is removed only when the value changes.
		}
	}
	for _, name := range slices.Sorted(maps.Keys(fresh)) {
		members = append(members, hujson.ObjectMember{Name: literal(name), Value: literal(fresh[name])})
	}
	if n := len(members); n > 0 {
		members[n-1].Value.AfterExtra = nil // Anything else prints a trailing comma.
	}
	node.Members = members
}

func rewriteArray(node *hujson.Array, list []any) {
	node.Elements = node.Elements[:min(len(list), len(node.Elements))]
	for i, item := range list {
		if i < len(node.Elements) {
			rewrite(&node.Elements[i], item)
		} else {
			node.Elements = append(node.Elements, literal(item))
		}
	}
	if n := len(list); n > 0 {
		node.Elements[n-1].AfterExtra = nil
	}
}

func literal(value any) hujson.Value {
	return hujson.Value{Value: hujson.Literal(resource.Text(value))}
}
