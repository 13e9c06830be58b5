package main

import (
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestEveryTestThatTheGuaranteesNameExists(t *testing.T) {
	repository, declaration, declared := os.DirFS("."), regexp.MustCompile(`(?m)^func (Test\w+)\(`), map[string]bool{}
	err := fs.WalkDir(repository, ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && path != "." && strings.HasPrefix(entry.Name(), "."):
			return fs.SkipDir
		case !strings.HasSuffix(path, "_test.go"):
			return nil
		}
		source, err := fs.ReadFile(repository, path)
		for _, match := range declaration.FindAllSubmatch(source, -1) {
			declared[string(match[1])] = true
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	page, err := fs.ReadFile(repository, "docs/guarantees.md")
	if err != nil {
		t.Fatal(err)
	}
	names := regexp.MustCompile(`\bTest[A-Z]\w*`).FindAllString(string(page), -1)
	if len(names) == 0 {
		t.Error("docs/guarantees.md names no test")
	}
	for _, name := range names {
		if !declared[name] {
			t.Errorf("docs/guarantees.md names %s, which does not exist", name)
		}
	}
}
