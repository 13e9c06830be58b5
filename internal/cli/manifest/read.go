// Package manifest reads Kubernetes manifests in YAML or JSON and in UTF-8 or UTF-16, with several documents, Lists and
// unrelated kinds. It keeps the line of each field, and refuses input that would take too much memory.
package manifest

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
)

const (
	byteOrderMark = "\ufeff"
	stdinName     = "standard input"
)

// Text is a file's content, as UTF-8 with no byte-order mark.
type Text struct {
	Name string
	UTF8 []byte

	marked bool
	// wide is the byte order of a UTF-16 file, or nil.
	wide *unicode.Endianness
}

// IsManifest reports whether a file is named as YAML or JSON.
func IsManifest(path string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path)))
}

// IsTemplate reports whether a file is named as another tool's source, which may become manifests.
func IsTemplate(path string) bool {
	extensions := []string{".tpl", ".tmpl", ".gotmpl", ".j2", ".jinja", ".jsonnet", ".libsonnet", ".cue"}
	return slices.Contains(extensions, filepath.Ext(path))
}

// Expand replaces each directory by the files below it that are wanted or kustomizations, leaving out hidden ones.
func Expand(paths []string, wanted func(path string) bool) ([]string, error) {
	var files []string
	for _, root := range paths {
		if info, err := os.Stat(root); root == "-" || err != nil || !info.IsDir() {
			files = append(files, root) // Read says what is wrong with it.
			continue
		}
		before := len(files)
		err := fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
			hidden := path != "." && strings.HasPrefix(filepath.Base(path), ".")
			switch {
			case err != nil:
				return err
			case hidden && entry.IsDir():
				return fs.SkipDir
			case !hidden && !entry.IsDir() && (wanted(path) || IsKustomization(path)):
				files = append(files, filepath.Join(root, path))
			}
			return nil
		})
		if err != nil {
			return nil, errorAt(root, 0, "%w", err).withHint("check its permissions")
		}
		if len(files) == before {
			return nil, errorAt(root, 0, "it holds no .yaml, .yml or .json file").withHint("name another directory")
		}
	}
	return files, nil
}

// Read reads a file, or stdin for "-".
func Read(name string, stdin io.Reader) (Text, error) {
	text, from := Text{Name: stdinName}, stdin
	if name != "-" {
		file, err := os.Open(name)
		if err != nil {
			return text, errorAt(name, 0, "%w", errors.Unwrap(err)).withHint("check the path")
		}
		defer file.Close()
		text.Name, from = name, file
	}
	raw, err := io.ReadAll(io.LimitReader(from, MaxInput+1))
	if err != nil {
		return text, errorAt(text.Name, 0, "%w", err).withHint("check the path")
	}
	if len(raw) > MaxInput {
		return text, errorAt(text.Name, 0, "it is over the limit of %d MiB", MaxInput>>20).
			withHint("give only the Rollouts and the objects that they name")
	}
	return text, text.decode(raw)
}

// Decode returns the text of a file that has been read.
func Decode(name string, raw []byte) (Text, error) {
	text := Text{Name: name}
	err := text.decode(raw)
	return text, err
}

func (t *Text) decode(raw []byte) (err error) {
	// A manifest begins with ASCII, so a zero byte gives UTF-16 away even without a mark.
	switch {
	case bytes.HasPrefix(raw, []byte{0xff, 0xfe}) || len(raw) > 1 && raw[0] != 0 && raw[1] == 0:
		t.wide = new(unicode.LittleEndian)
	case bytes.HasPrefix(raw, []byte{0xfe, 0xff}) || len(raw) > 1 && raw[0] == 0:
		t.wide = new(unicode.BigEndian)
	}
	if t.wide != nil {
		raw, err = unicode.UTF16(*t.wide, unicode.IgnoreBOM).NewDecoder().Bytes(raw)
		if err != nil {
			return errorAt(t.Name, 0, "it is broken UTF-16 (%w)", err).withHint("save it as UTF-8")
		}
	}
	t.UTF8, t.marked = bytes.CutPrefix(raw, []byte(byteOrderMark))
	number := 0
	for line := range bytes.Lines(t.UTF8) {
		number++
		if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return errorAt(t.Name, number, "it is not UTF-8 or UTF-16 text").withHint("save it as UTF-8")
		}
	}
	return nil
}

// Encode gives the text the encoding that the file had.
func (t Text) Encode() []byte {
	text := t.UTF8
	if t.marked {
		text = append([]byte(byteOrderMark), text...)
	}
	if t.wide != nil {
		text, _ = unicode.UTF16(*t.wide, unicode.IgnoreBOM).NewEncoder().Bytes(text) // Valid UTF-8 always encodes.
	}
	return text
}

// Skippable reports whether a file that does not parse can be passed over: it was
// only found in a directory, which may hold anything, and it does not mention trafficRouting.
func (t Text) Skippable(given []string) bool {
	return !slices.Contains(given, t.Name) && t.Name != stdinName && !bytes.Contains(t.UTF8, []byte("trafficRouting"))
}
