package manifest

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	strictjson "sigs.k8s.io/json"
)

// This file finds what parses, but not as its author meant it.

const (
	// oddSpace is what word processors and web pages put where YAML needs a space, or nothing.
	oddSpace = `[\x{a0}\x{2000}-\x{200b}\x{202f}\x{2060}\x{3000}\x{feff}]`
	word     = `[\w./-]`
	// maxRepeated bounds the repeated keys that are kept for an object.
	maxRepeated = 100
)

var (
	anyOddSpace = regexp.MustCompile(oddSpace)
	// oddScalar finds an odd space at either end of a word, and after what was meant as a key or a dash.
	oddScalar = regexp.MustCompile(`^(` + word + `+:|-)?` + oddSpace + `|^` + word + `+` + oddSpace + `+(#|$)`)
	// oddLine finds one in a line's indentation, and around its key's colon.
	oddLine        = regexp.MustCompile(`(?m)^[ -]*(` + word + `+:? *)?` + oddSpace)
	pathSeparators = regexp.MustCompile(`[.\[\]]+`)
)

func oddSpaceError(file string, line int, text string) error {
	space, _ := utf8.DecodeRuneInString(anyOddSpace.FindString(text))
	return errorAt(file, line, "%+.60q has a no-break or invisible space (%U), which YAML reads as a letter",
		strings.TrimLeft(text, " "), space).withHint("replace it with an ordinary space")
}

// parsesWithPlainSpaces reports whether a text parses once its odd spaces are replaced, so that they caused its error.
func parsesWithPlainSpaces(text []byte) bool {
	for _, err := range yamlDocuments(anyOddSpace.ReplaceAll(text, []byte(" "))) {
		if err != nil {
			return false
		}
	}
	return true
}

// findOddSpace returns the first key or value without quotes that has an odd space where it changes the meaning.
func findOddSpace(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.ScalarNode && node.Style == 0 && oddScalar.MatchString(node.Value) {
		return node
	}
	for _, child := range node.Content {
		if found := findOddSpace(child); found != nil {
			return found
		}
	}
	return nil
}

// repeatedInYAML appends the path of each key that a mapping has again with another value.
// Charts often repeat a label with the same value, which loses nothing.
func repeatedInYAML(found [][]string, node *yaml.Node, path []string) [][]string {
	if node.Kind == yaml.SequenceNode {
		for i, item := range node.Content {
			found = repeatedInYAML(found, item, append(path, strconv.Itoa(i)))
		}
		return found
	}
	values := map[string]*yaml.Node{}
	for pair := range slices.Chunk(node.Content, 2) {
		key, value := pair[0], pair[1]
		at := append(path, key.Value) //nolint:gocritic // It is cloned before it is kept.
		earlier := values[key.Value]
		if earlier != nil && key.Tag != "!!merge" && !sameNode(earlier, value) && len(found) < maxRepeated {
			found = append(found, slices.Clone(at))
		}
		values[key.Value] = value
		found = repeatedInYAML(found, value, at)
	}
	return found
}

func sameNode(a, b *yaml.Node) bool {
	return a.Kind == b.Kind && a.Value == b.Value && slices.EqualFunc(a.Content, b.Content, sameNode)
}

// unmarshalJSON returns the value of a JSON text, and the path of each key that an object in it has twice.
func unmarshalJSON(raw []byte) (value any, repeated [][]string, err error) {
	duplicates, err := strictjson.UnmarshalStrict(raw, &value, strictjson.DisallowDuplicateFields)
	for _, duplicate := range duplicates {
		if field, ok := errors.AsType[strictjson.FieldError](duplicate); ok {
			repeated = append(repeated, pathSeparators.Split(strings.Trim(field.FieldPath(), "[]"), -1))
		}
	}
	return value, repeated, err
}

// below returns the rest of each path that begins with a key.
func below(paths [][]string, key string) (rest [][]string) {
	for _, path := range paths {
		if len(path) > 1 && path[0] == key {
			rest = append(rest, path[1:])
		}
	}
	return rest
}

// secondKind returns the key at which a second object begins in a document, or nil.
func secondKind(node *yaml.Node) *yaml.Node {
	var kinds []*yaml.Node
	names := 0
	for i := 0; node != nil && node.Kind == yaml.MappingNode && i < len(node.Content); i += 2 {
		switch key := node.Content[i]; key.Value {
		case "kind":
			kinds = append(kinds, key)
		case "metadata":
			names++
		}
	}
	if len(kinds) < 2 || names < 2 {
		return nil
	}
	return kinds[1]
}
