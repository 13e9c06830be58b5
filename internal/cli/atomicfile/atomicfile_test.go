package atomicfile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestItReplacesNoFileUnlessItCanWriteAll(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "a.yaml")
	if err := os.WriteFile(path, []byte("old"), 0o600); err != nil {
		t.Fatal(err)
	}
	err := Replace(&File{Path: path, Content: strings.NewReader("new")}, &File{Path: dir, Content: strings.NewReader("new")})
	data, _ := os.ReadFile(path)
	if left, _ := os.ReadDir(dir); err == nil || string(data) != "old" || len(left) != 1 {
		t.Errorf("got %v, with %q in the file and %v in the directory", err, data, left)
	}
}
