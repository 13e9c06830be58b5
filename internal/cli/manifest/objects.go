package manifest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

// ErrTemplate marks a file that does not parse because it is a Helm or Jinja template.
var ErrTemplate = errors.New("it is a template, which cannot be parsed")

var (
	yamlLine   = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)
	yamlAnchor = regexp.MustCompile(`unknown anchor '(.*)' referenced`)
	// templateMark finds Helm's and Jinja's marks, but not the {{args.x}} of an analysis.
	templateMark = regexp.MustCompile(`(?m)^[^#"'\n]*(\{%|\{\{-? *([.$/"(]|` +
		`(if|else|end|range|with|include|template|define|toYaml|printf|default|required|tpl)\b))`)
)

// Object is a Kubernetes object, and where it begins.
type Object struct {
	resource.Object
	File string
	Line int
	// Locate is set for a rendered object, whose fields may come from other files than File.
	Locate func(path []string) (file string, line int)
	// Repeated has the path of each key that is written twice. The object has the last value.
	Repeated [][]string

	positions []position
}

// Objects returns the objects of every document, with Lists unpacked. What has no kind, such as a values file or an
// empty document, is passed over. So is what keep refuses, if that is not nil.
func (t Text) Objects(keep func(resource.Object) bool) ([]Object, error) {
	if err := t.CheckEntries(maxFileEntries); err != nil {
		return nil, err
	}
	// Files joined with cat keep their byte-order marks.
	text := bytes.ReplaceAll(t.UTF8, []byte("\n"+byteOrderMark), []byte("\n"))
	found := &collector{file: t.Name, keep: keep}
	err := parseJSON(text, found)
	if jsonErr := err; err != nil && found.err == nil {
		found = &collector{file: t.Name, keep: keep}
		err = parseYAML(text, found)
		if err != nil && bytes.HasPrefix(bytes.TrimLeft(text, "[{ \t\r\n"), []byte(`"`)) {
			err = jsonErr
		}
	}
	switch {
	case found.err != nil:
		return nil, found.err
	case err != nil:
		return nil, t.explain(text, err)
	}
	return found.objects, nil
}

// Documents returns each YAML document that is a mapping, whether or not it has a kind.
func (t Text) Documents() ([]resource.Object, error) {
	if err := t.CheckEntries(MaxEntries); err != nil {
		return nil, err
	}
	var documents []resource.Object
	for document, err := range yamlDocuments(t.UTF8) {
		if err != nil {
			return nil, t.explain(t.UTF8, err)
		}
		if mapping := resource.Map(document.value); mapping != nil {
			documents = append(documents, mapping)
		}
	}
	return documents, nil
}

// collector takes the objects out of documents.
type collector struct {
	file    string
	keep    func(resource.Object) bool
	objects []Object
	tally   Tally
	// err ends the reading. It is not about syntax.
	err error
}

// add collects the objects of a value that begins at a line. Its node, if it has one, has the lines of a List's items.
// A JSON value has no node, and comes with its repeated keys.
func (c *collector) add(value any, line int, node *yaml.Node, repeated [][]string) {
	if second := secondKind(node); second != nil && c.err == nil {
		c.err = errorAt(c.file, second.Line, "a second object begins in one document, and would replace the first").
			withHint("put a line with --- between them")
	}
	kind := resource.String(value, "kind")
	items, isList := value.([]any)
	if list, ok := resource.Get(value, "items").([]any); ok && strings.HasSuffix(kind, "List") {
		items, isList, node, repeated = list, true, memberOf(node, "items"), below(repeated, "items")
	}
	for i, item := range items {
		if node != nil && len(node.Content) == len(items) {
			c.add(item, node.Content[i].Line, node.Content[i], nil)
		} else {
			c.add(item, line, nil, below(repeated, strconv.Itoa(i)))
		}
	}
	wanted := func() bool { return c.keep == nil || c.keep(resource.Map(value)) || anyOddSpace.MatchString(kind) }
	if isList || kind == "" || c.err != nil || !wanted() {
		return
	}
	if node != nil {
		if odd := findOddSpace(node); odd != nil {
			c.err = oddSpaceError(c.file, odd.Line, odd.Value)
			return
		}
		repeated = repeatedInYAML(nil, node, nil)
	}
	object := Object{
		Object: resource.Map(value), File: c.file, Line: line, Repeated: repeated, positions: positionsBelow(node),
	}
	c.objects, c.err = append(c.objects, object), c.tally.Add(object)
}

func memberOf(mapping *yaml.Node, key string) *yaml.Node {
	for i := 0; mapping != nil && i+1 < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			return mapping.Content[i+1]
		}
	}
	return nil
}

func lineAt(text []byte, offset int) int {
	return 1 + bytes.Count(text[:min(max(offset, 0), len(text))], []byte("\n"))
}

// explain gives a parser's error its file, its line and a remedy.
func (t Text) explain(text []byte, err error) error {
	syntax, ok := errors.AsType[*FileError](err)
	if !ok {
		syntax = errorAt(t.Name, 1, "%s", yamlLine.ReplaceAllString(err.Error(), ""))
		if found := yamlLine.FindStringSubmatch(err.Error()); found != nil && found[1] != "" {
			syntax.Line, _ = strconv.Atoi(found[1])
		} else if found := yamlAnchor.FindStringSubmatch(err.Error()); found != nil {
			syntax.Line = lineAt(text, bytes.Index(text, []byte("*"+found[1])))
		}
	}
	if mark := templateMark.FindIndex(text); mark != nil && syntax.Remedy == "" {
		return errorAt(t.Name, lineAt(text, mark[1]), "%w (line %d: %w)", ErrTemplate, syntax.Line, syntax.Cause).
			withHint("render it first, as with helm template")
	}
	if odd := oddLine.FindIndex(text); odd != nil && syntax.Remedy == "" && parsesWithPlainSpaces(text) {
		return oddSpaceError(t.Name, lineAt(text, odd[0]), string(text[odd[0]:odd[1]]))
	}
	var nearby []byte
	number := 0
	for line := range bytes.Lines(text) {
		number++
		if number == syntax.Line || number == syntax.Line+1 {
			nearby = append(nearby, line...)
		}
	}
	remedy := "correct the syntax at or just after that line"
	if bytes.ContainsAny(nearby, "\t\u00a0`") {
		remedy = "replace tabs and no-break spaces there with spaces, and remove any Markdown fence"
	}
	return errorAt(t.Name, syntax.Line, "%w", syntax.Cause).withHint(cmp.Or(syntax.Remedy, remedy))
}

func parseJSON(text []byte, found *collector) error {
	line := 1
	for decoder := json.NewDecoder(bytes.NewReader(text)); found.err == nil; {
		var raw json.RawMessage
		var document any
		var repeated [][]string
		from := int(decoder.InputOffset())
		err := decoder.Decode(&raw)
		if err == nil {
			document, repeated, err = unmarshalJSON(raw)
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			offset := len(text) - 1
			if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
				offset = int(syntax.Offset) - 1
			}
			return &FileError{Line: lineAt(text, offset), Cause: err}
		}
		line += bytes.Count(text[from:decoder.InputOffset()], []byte("\n"))
		found.add(document, line-bytes.Count(raw, []byte("\n")), nil, repeated)
	}
	return found.err
}

func parseYAML(text []byte, found *collector) error {
	for document, err := range yamlDocuments(text) {
		if err != nil {
			return err
		}
		found.add(document.value, document.node.Line, document.node, nil)
		if found.err != nil {
			break
		}
	}
	return found.err
}

type yamlDocument struct {
	value any
	node  *yaml.Node
}

// yamlDocuments yields each document, and ends after an error.
func yamlDocuments(text []byte) iter.Seq2[yamlDocument, error] {
	return func(yield func(yamlDocument, error) bool) {
		values := converter{budget: 4*len(text) + 1<<20, aliased: MaxEntries / 2}
		for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
			var node yaml.Node
			var document yamlDocument
			err := decoder.Decode(&node)
			if err == nil {
				document.node = node.Content[0]
				document.value, err = values.convert(&node, 0)
			}
			if errors.Is(err, io.EOF) || !yield(document, err) || err != nil {
				return
			}
		}
	}
}
