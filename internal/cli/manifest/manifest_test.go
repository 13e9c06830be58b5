package manifest

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

func objects(input string) ([]resource.Object, error) {
	text, err := Read("-", strings.NewReader(input))
	if err != nil {
		return nil, err
	}
	if !bytes.Equal(text.Encode(), []byte(input)) {
		return nil, fmt.Errorf("it does not encode back to itself")
	}
	found, err := text.Objects(nil)
	var plain []resource.Object
	for _, object := range found {
		plain = append(plain, object.Object)
	}
	return plain, err
}

func wide(text string, big bool) string {
	var raw []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		if big {
			unit = unit<<8 | unit>>8
		}
		raw = append(raw, byte(unit), byte(unit>>8))
	}
	return string(raw)
}

func TestManifestsAsPeopleHaveThemReadAlike(t *testing.T) {
	const a, b = `{"kind":"A","v":{"on":true,"port":80,"text":"é"}}`, `{"kind":"B"}`
	const clean = "kind: A\nv: {on: true, port: 80, text: é}\n---\nkind: B\n"
	for name, input := range map[string]string{
		"clean":         clean,
		"helm":          "Pulled: chart\n---\n# Source: a\n---\n" + clean + "...\n---\n",
		"CRLF and mark": "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"joined files":  strings.Replace(clean, "kind: B", "\ufeffkind: B", 1),
		"UTF-16":        wide("\ufeff"+clean, false),
		"UTF-16, bare":  wide(clean, true),
		"JSON stream":   a + "\n\t" + b,
		"JSON array":    "[" + a + "," + b + "]",
		"List":          "kind: List\nitems:\n- " + a + "\n- {kind: BList, items: [" + b + "]}",
		"anchors":       "x: &x {on: yes, port: 1}\n---\nkind: A\nv: {<<: *x, port: 80.0, text: e, text: é}\n---\nkind: B",
	} {
		if got, err := objects(input); err != nil || resource.Text(got) != "["+a+","+b+"]" {
			t.Errorf("%s: got %s and %v", name, resource.Text(got), err)
		}
	}
}

func TestABadManifestIsRefusedWithItsLine(t *testing.T) {
	bomb := "a0: &a0 [x]\n"
	for i := range 30 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d, *a%[2]d]\n", i+1, i) //nolint:modernize // It is short.
	}
	for input, want := range map[string]string{
		"kind: A\n---\nkind: B\n  x: 1\n":    "standard input:4: mapping values are not allowed",
		"{\n\"kind\": \"A\"\n\"x\": 1}":      "standard input:3: invalid character",
		"kind: A\nx: *gone\n":                "standard input:2: unknown anchor",
		"kind: A\n# caf\xe9\n":               "standard input:2: it is not UTF-8",
		"kind: A\nname: {{ .Values.name }}":  "standard input:2: it is a template",
		"{{- if .on }}\nkind: A\n{{- end }}": "standard input:1: it is a template",
		"kind: A\nspec:\n\tx: 1\n":           "replace tabs",
		"q: a {{args.x}}\nb: c\n  d: e\n":    "standard input:3: mapping values",
		"a: &a [*a]":                         "expand past the limit",
		bomb:                                 "expand past the limit",
		"a: &a " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("*a,", 99) + "]": "expand past the limit",
		strings.Repeat(" ", MaxInput+1): "over the limit of 32 MiB",
	} {
		if _, err := objects(input); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", input, err, want)
		}
	}
}

func TestInputThatWouldFillTheMemoryIsRefusedBeforeItIsParsed(t *testing.T) {
	for _, input := range []string{
		"[" + strings.Repeat("a,", MaxEntries) + "a]",
		strings.Repeat("- ", MaxEntries+1),
		strings.Repeat("-\r", MaxEntries+1),
		strings.Repeat("-\u0085", MaxEntries+1),
		strings.Repeat("-\u2028", MaxEntries+1),
		strings.Repeat("a:\u2029", MaxEntries+1),
		strings.Repeat("\n", MaxEntries+1),
		strings.Repeat("---\n", maxFileEntries+1),
	} {
		if _, err := objects(input); err == nil || !strings.Contains(err.Error(), "past the limit") {
			t.Errorf("%.20q gives %v", input, err)
		}
	}
	var tally Tally
	large := Object{Object: resource.Object{"data": strings.Repeat("a", 1<<20)}}
	if err := tally.Add(slices.Repeat([]Object{large}, 128)...); err == nil {
		t.Error("128 MiB of text are within the limit")
	}
}

func TestEachObjectKnowsItsLine(t *testing.T) {
	for input, want := range map[string][]int{
		"# a comment\nkind: A\n---\nkind: List\nitems:\n- kind: B\n\n- kind: C\n": {2, 6, 8},
		"\n{\n\"kind\": \"A\"}\n\n{\"kind\": \"B\"}":                              {2, 5},
	} {
		found, err := Text{UTF8: []byte(input)}.Objects(nil)
		var lines []int
		for _, object := range found {
			lines = append(lines, object.Line)
		}
		if err != nil || !slices.Equal(lines, want) {
			t.Errorf("%q gives the lines %v and the error %v", input, lines, err)
		}
	}
}
