// Package atomicfile replaces files by a rename, so that a reader never finds half of one.
package atomicfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// File is the new content for a path.
type File struct {
	Path    string
	Content io.Reader
	// Mode is that of the new file. Without one, the path must lead to a file, which
	// keeps its mode, the symbolic links to it and, where the user may give it, its owner.
	Mode fs.FileMode

	temporary string
}

// Replace writes files. It renames none into place until the content of all is on disk.
func Replace(files ...*File) error {
	for _, file := range files {
		defer func() { _ = os.Remove(file.temporary) }()
		if err := file.stage(); err != nil {
			return fmt.Errorf("cannot write %s: %w; no file was changed", file.Path, err)
		}
	}
	for i, file := range files {
		if err := os.Rename(file.temporary, file.Path); err != nil {
			return fmt.Errorf("cannot replace %s: %w; %d files before it were replaced", file.Path, err, i)
		}
	}
	return nil
}

// stage writes the content beside the file, since a rename cannot cross file systems.
func (f *File) stage() error {
	var original fs.FileInfo
	if f.Mode == 0 {
		target, err := filepath.EvalSymlinks(f.Path)
		if err != nil {
			return err
		}
		original, err = os.Stat(target)
		if err != nil || !original.Mode().IsRegular() {
			return errors.New("it is not a regular file")
		}
		f.Path, f.Mode = target, original.Mode().Perm()
	}
	out, err := os.CreateTemp(filepath.Dir(f.Path), ".lanekeeper-*.tmp")
	if err != nil {
		return err
	}
	f.temporary = out.Name()
	if original != nil {
		keepOwner(out, original)
	}
	_, copyErr := io.Copy(out, f.Content)
	modeErr := out.Chmod(f.Mode)
	syncErr := out.Sync()
	return errors.Join(copyErr, modeErr, syncErr, out.Close())
}
