package manifest

import (
	"bytes"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

// These limits keep a command under 1 GiB of memory.
// A parsed value takes up to a few hundred bytes, however short its text.
const (
	// MaxInput is the size of the largest file that is read.
	MaxInput = 32 << 20
	// MaxEntries bounds the keys, list items and lines of one document, and the values of all objects that are kept.
	MaxEntries = 1_000_000
	// maxFileEntries bounds the time that one file takes.
	maxFileEntries = 4 * MaxEntries
	// textPerValue is how many bytes of text count as one more value.
	textPerValue = 128
)

// entriesOf returns an upper bound on the number of keys and list items that begin in a line.
func entriesOf(line []byte) int {
	entries := 0
	// YAML also ends a line at these.
	for _, lineBreak := range []string{"\u0085", "\u2028", "\u2029"} {
		entries += bytes.Count(line, []byte(lineBreak))
	}
	for i, c := range line {
		next := byte(' ')
		if i+1 < len(line) {
			next = line[i+1]
		}
		isSign := (c == '-' || c == '?' || c == ':') && next <= ' '
		if isSign || c == ',' || c == '[' || c == '{' || c == '\r' && next != '\n' {
			entries++
		}
	}
	return max(1, entries)
}

// CheckEntries refuses a file with more than limit entries, or with a document of more than MaxEntries.
// It looks only at the text, since a parser would run out of memory first.
func (t Text) CheckEntries(limit int) error {
	number, inFile, inDocument := 0, 0, 0
	for line := range bytes.Lines(t.UTF8) {
		number++
		if bytes.HasPrefix(line, []byte("---")) && len(bytes.TrimSpace(line[3:min(4, len(line))])) == 0 {
			inDocument = 0
		}
		entries := entriesOf(line)
		inFile, inDocument = inFile+entries, inDocument+entries
		switch {
		case inFile > limit:
			return errorAt(t.Name, number, "it is past the limit of %d keys, list items and lines in a file", limit).
				withHint("split it")
		case inDocument > MaxEntries:
			return errorAt(t.Name, number, "it is past the limit of %d keys, list items and lines in a document", MaxEntries).
				withHint("give only the Rollouts and the objects that they name")
		}
	}
	return nil
}

// Tally counts the values of the objects that a command keeps.
type Tally struct{ values int }

// Add fails once the objects together are past MaxEntries.
func (t *Tally) Add(objects ...Object) error {
	for _, object := range objects {
		t.values += valuesOf(object.Object)
		if t.values > MaxEntries {
			return errorAt(object.File, object.Line, "the Rollouts and routed objects so far are past the limit of %d values",
				MaxEntries).withHint("give fewer at a time")
		}
	}
	return nil
}

// AddText counts a file that is kept whole.
func (t *Tally) AddText(text Text) error {
	t.values += len(text.UTF8) / textPerValue
	return t.Add(Object{File: text.Name, Line: 1})
}

func valuesOf(value any) int {
	values := 1 + len(resource.String(value))/textPerValue
	for key, member := range resource.Map(value) {
		values += len(key)/textPerValue + valuesOf(member)
	}
	for _, item := range resource.List(value) {
		values += valuesOf(item)
	}
	return values
}
