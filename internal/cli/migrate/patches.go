package migrate

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	kjson "k8s.io/apimachinery/pkg/util/json"
	kyaml "sigs.k8s.io/yaml"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/manifest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

// patcher edits what kustomize applies to a Rollout: JSON patches, patches inside a kustomization, and field paths.
type patcher struct {
	Options
	file     string
	warnings []string
	errs     []error
}

func (p *patcher) rewrite(text string) (string, error) {
	s, err := parse(text + "\n")
	if err != nil {
		return text, nil //nolint:nilerr // It is a run of JSON values, which no patch is.
	}
	var edits []edit
	for _, document := range s.docs {
		edits = append(edits, p.visit(s, document, "")...)
	}
	text = p.moveValues(strings.TrimSuffix(s.apply(edits), "\n"))
	return text, errors.Join(p.errs...)
}

// visit returns the edits at and below the value of a key. It follows only kustomize's keys, whose case is free.
func (p *patcher) visit(s *source, n *yaml.Node, key string) (edits []edit) {
	isRouting := n.Kind == yaml.ScalarNode && strings.Contains(n.Value, routingPath[3])
	switch strings.ToLower(key) {
	case "path", "from", "fieldpath", "fieldpaths":
		if isRouting {
			return p.editPath(s, n)
		}
	case "patch", "jsonop", "patchesstrategicmerge", "transformers":
		if isRouting {
			return p.editInline(s, n)
		}
	case "", "patches", "patchesjson6902", "replacements", "source", "targets", "vars", "fieldref":
		for _, e := range entries(n) {
			edits = append(edits, p.visit(s, e.value(), e.key().Value)...)
		}
	default:
		return nil
	}
	if n.Kind == yaml.SequenceNode {
		for _, item := range n.Content {
			edits = append(edits, p.visit(s, item, key)...)
		}
	}
	return edits
}

func (p *patcher) editPath(s *source, n *yaml.Node) []edit {
	from, to := p.movePath(n.Value)
	// The text of a block scalar begins on the next line.
	within := span{s.offset(n), s.lines[min(n.Line, len(s.lines)-1)].end}
	before, _, found := strings.Cut(s.of(within), from)
	if from == "" || !found {
		return nil
	}
	at := within.start + len(before)
	return []edit{{span{at, at + len(from)}, to}}
}

// editInline migrates a patch that is written as a string, as if it were a file.
func (p *patcher) editInline(s *source, n *yaml.Node) []edit {
	at, patch, quote := s.inline(n)
	padding := strings.Repeat(s.eol(n), s.lineOf(at.start)) // Messages then give the file's lines.
	result, err := Rewrite(manifest.Text{Name: p.file, UTF8: []byte(padding + patch)}, p.Options)
	if err != nil {
		p.errs = append(p.errs, err)
	}
	if err != nil || !result.Changed() {
		return nil
	}
	p.warnings = append(p.warnings, result.Warnings...)
	return []edit{{at, quote(strings.TrimPrefix(string(result.UTF8), padding))}}
}

// inline returns the span and the text of a string, and a function that writes another text in the same style.
func (s *source) inline(n *yaml.Node) (at span, text string, quote func(string) string) {
	if n.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 {
		// An indented document reads the same, so only the marks between documents lose their margin.
		at, margin := s.blockScalar(n)
		return at, strings.ReplaceAll("\n"+s.of(at), "\n"+margin+"---", "\n---")[1:], func(text string) string {
			return strings.ReplaceAll("\n"+text, "\n---", "\n"+margin+"---")[1:]
		}
	}
	start := s.offset(n)
	raw := s.tokenAt(start)
	if raw[0] == '\'' {
		return span{start + 1, start + len(raw) - 1}, strings.ReplaceAll(raw[1:len(raw)-1], "''", "'"),
			strings.NewReplacer("'", "''").Replace
	}
	_ = yaml.Unmarshal([]byte(raw), &text) // What is no string has nothing to move.
	return span{start, start + len(raw)}, text, func(text string) string { return resource.Text(text) }
}

// blockScalar returns the lines of a block scalar's text, and their margin.
func (s *source) blockScalar(n *yaml.Node) (at span, margin string) {
	for _, line := range s.lines[n.Line:] {
		content := strings.TrimLeft(s.of(line), " ")
		switch {
		case content == "":
		case at == span{}:
			at, margin = line, strings.TrimSuffix(s.of(line), content)
		case strings.HasPrefix(s.of(line), margin):
			at.end = line.end
		default:
			return at, margin
		}
	}
	return at, margin
}

// moveValues moves the blocks in each operation of a JSON patch whose value holds a whole trafficRouting.
func (p *patcher) moveValues(text string) string {
	ops := operations(text)
	var jobs [][]change
	var sites []func(ops []*yaml.Node) (entry, bool)
	for i, op := range ops {
		keys := strings.Split(resource.String(op, "path"), "/")[1:]
		if len(keys) == 0 || len(keys) > len(routingPath) || !slices.Equal(keys, routingPath[:len(keys)]) {
			continue
		}
		object := resource.Get(op, "value")
		for _, key := range slices.Backward(keys) {
			object = resource.Object{key: object}
		}
		r := newRollout(resource.Map(object), p.Options)
		r.patch = false // The value is not merged with its base.
		changes := r.plan()
		warnings, err := r.report(p.file + ": the value for " + resource.String(op, "path"))
		if p.errs = append(p.errs, err); changes != nil {
			p.warnings, jobs = append(p.warnings, warnings...), append(jobs, changes)
			sites = append(sites, func(ops []*yaml.Node) (entry, bool) {
				return lookup(ops[i], append([]string{"value"}, routingPath[len(keys):]...)...)
			})
		}
	}
	if len(jobs) == 0 || errors.Join(p.errs...) != nil {
		return text
	}
	text, _ = editAll(text, jobs, func(docs []*yaml.Node) (found []entry) {
		for _, site := range sites {
			if len(items(docs[0])) != len(ops) {
				break
			}
			if e, ok := site(items(docs[0])); ok {
				found = append(found, e)
			}
		}
		return found
	})
	if !resource.Equal(operations(text), ops) {
		p.errs = append(p.errs, fmt.Errorf("%s: a JSON patch cannot be moved: %w", p.file, causeOfMisreading([]byte(text))))
	}
	return text
}

// operations reads a JSON patch. It returns none for any other text.
func operations(text string) (ops []any) {
	data := []byte(text)
	if !json.Valid(data) {
		data, _ = kyaml.YAMLToJSON(data)
	}
	_ = kjson.Unmarshal(data, &ops)
	return ops
}
