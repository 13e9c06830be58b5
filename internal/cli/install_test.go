//go:build unix

package cli

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestInstallReplacesAnOlderCopyWithoutWritingIntoIt(t *testing.T) {
	dir := t.TempDir()
	target, inUse := filepath.Join(dir, "lanekeeper"), filepath.Join(t.TempDir(), "in-use")
	if err := errors.Join(os.WriteFile(target, []byte("older"), 0o600), os.Link(target, inUse)); err != nil {
		t.Fatal(err)
	}
	if out, _, err := lanekeeper(t, "", "install", dir); err != nil || !strings.Contains(out, target) {
		t.Fatalf("got %q and %v", out, err)
	}

	self, _ := os.Executable()
	want, _ := os.ReadFile(self)
	if got, err := os.ReadFile(target); err != nil || !bytes.Equal(got, want) {
		t.Fatalf("the copy has %d bytes and differs from the binary's %d: %v", len(got), len(want), err)
	}
	if info, _ := os.Stat(target); info.Mode() != 0o755 {
		t.Errorf("the mode is %v, but every user must be able to run it", info.Mode())
	}
	if older, _ := os.ReadFile(inUse); string(older) != "older" {
		t.Error("the older copy was overwritten in place")
	}
	if entries, _ := os.ReadDir(dir); len(entries) != 1 {
		t.Errorf("the directory holds %v", entries)
	}
}

func TestAFailedInstallSaysWhyAndLeavesNothing(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	if err := os.Mkdir("lanekeeper", 0o700); err != nil {
		t.Fatal(err)
	}
	for argument, want := range map[string]string{
		"":       "give one directory",
		"absent": "cannot install absent/lanekeeper",
		".":      "cannot install lanekeeper", // A directory is in the way.
	} {
		if _, _, err := lanekeeper(t, "", "install", argument); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("install %q: want %q, got %v", argument, want, err)
		}
		if entries, _ := os.ReadDir(dir); len(entries) != 1 {
			t.Errorf("install %q left %v", argument, entries)
		}
	}
}
