package render

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/manifest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

// maxRead bounds the charts, kustomizations and values together, since they are kept in memory.
const maxRead = 256 << 20

var remoteURL = regexp.MustCompile(`(?m)^\s*url\s*=\s*(\S+)`)

// repository reads the files that the input may name. Its paths are absolute, and have no symbolic link.
type repository struct {
	// top is the directory to which the paths of Applications are relative.
	top string
	// allowed has top, and what else the user has named.
	allowed    []string
	workingDir string
	// absolute is set if the user writes absolute paths.
	absolute bool
	exclude  []string
	// remotes has the last part of the URL of each Git remote. Forks and mirrors differ in the rest.
	remotes []string

	mu    sync.Mutex
	files map[string]*file
	size  int64
}

// file is a file of the repository.
type file struct {
	path string
	// name is the path as findings show it.
	name string
	data []byte
}

// hint returns an error with a remedy. The job that reports it gives it a place.
func hint(remedy, format string, args ...any) *manifest.FileError {
	return &manifest.FileError{Cause: fmt.Errorf(format, args...), Remedy: remedy}
}

// newRepository returns the repository of the given paths. Its top is the Git checkout around the first directory among
// them, or else around the working directory.
func newRepository(given, exclude []string) (*repository, error) {
	r := &repository{files: map[string]*file{}, exclude: exclude}
	dir, err := os.Getwd()
	if err == nil {
		r.workingDir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return nil, fmt.Errorf("finding the working directory: %w", err)
	}
	for _, name := range given {
		if manifest.IsKustomization(name) || filepath.Base(name) == chartFile {
			name = filepath.Dir(name)
		}
		if dir, err := filepath.EvalSymlinks(r.abs(name)); err == nil && isDir(dir) {
			r.absolute = r.absolute || filepath.IsAbs(name)
			r.allowed = append(r.allowed, dir)
		}
	}
	r.top = append(slices.Clip(r.allowed), r.workingDir)[0]
	if checkout := checkoutAround(r.top); checkout != "" {
		r.top = checkout
	} else if within(r.workingDir, r.top) && r.workingDir != filepath.Dir(r.workingDir) {
		r.top = r.workingDir
	}
	r.allowed = append(r.allowed, r.top)
	config, _ := os.ReadFile(filepath.Join(r.top, ".git", "config")) // Without one, no URL is known.
	for _, remote := range remoteURL.FindAllStringSubmatch(string(config), -1) {
		r.remotes = append(r.remotes, lastPart(remote[1]))
	}
	return r, nil
}

func lastPart(url string) string { return strings.TrimSuffix(path.Base(strings.ToLower(url)), ".git") }

func checkoutAround(dir string) string {
	for !exists(filepath.Join(dir, ".git")) {
		if dir == filepath.Dir(dir) {
			return ""
		}
		dir = filepath.Dir(dir)
	}
	return dir
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// within reports whether a path is dir or lies below it.
func within(dir, path string) bool {
	rel, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(rel)
}

// join returns a path that is relative to dir, or absolute.
func join(dir, name string) string {
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(dir, name)
}

func (r *repository) abs(name string) string { return join(r.workingDir, name) }

// name spells a path as the user would.
func (r *repository) name(path string) string {
	if rel, err := filepath.Rel(r.workingDir, path); err == nil && !r.absolute {
		return rel
	}
	return path
}

// contains reports whether a path lies in an allowed directory and outside .git, where a CI system may keep its token.
func (r *repository) contains(path string) bool {
	isGit := func(part string) bool { return strings.EqualFold(part, ".git") }
	return slices.ContainsFunc(r.allowed, func(dir string) bool { return within(dir, path) }) &&
		!slices.ContainsFunc(strings.Split(path, string(filepath.Separator)), isGit)
}

// resolve follows the symbolic links of a path. It fails if the path is missing, or leads out of the repository.
func (r *repository) resolve(path string) (string, error) {
	if r.contains(path) {
		target, err := filepath.EvalSymlinks(path)
		if errors.Is(err, fs.ErrNotExist) {
			return "", hint("correct the path", "%s: %w", r.name(path), fs.ErrNotExist)
		} else if err != nil {
			return "", hint("check the path", "%s: %w", r.name(path), err)
		}
		if r.contains(target) {
			return target, nil
		}
	}
	return "", hint("keep it in the repository, and run lint in a Git checkout or from the top directory",
		"%s leads out of the repository", r.name(path))
}

// read returns a file of the repository. Several goroutines may call it.
func (r *repository) read(path string) (*file, error) {
	path, err := r.resolve(path)
	if err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if known := r.files[path]; known != nil {
		return known, nil
	}
	f := &file{path: path, name: r.name(path)}
	info, err := os.Stat(path)
	switch {
	case err != nil || !info.Mode().IsRegular():
		return nil, hint("correct the path", "%s is not a file", f.name)
	case info.Size() > manifest.MaxInput || r.size+info.Size() > maxRead:
		return nil, hint("give fewer directories at a time",
			"%s is past the limit of %d MiB for a file, or of %d MiB for all", f.name, manifest.MaxInput>>20, maxRead>>20)
	}
	f.data, err = os.ReadFile(path)
	if err != nil {
		return nil, hint("check its permissions", "%w", err)
	}
	r.files[path], r.size = f, r.size+info.Size()
	return f, nil
}

// readAll returns the files that can be read, and the first error.
func (r *repository) readAll(paths []string) (files []*file, first error) {
	for _, path := range paths {
		f, err := r.read(path)
		if first = cmp.Or(first, err); err == nil {
			files = append(files, f)
		}
	}
	return files, first
}

// excludes reports whether --exclude matches a path or a directory above it.
func (r *repository) excludes(path string) bool {
	for ; len(r.exclude) > 0 && path != filepath.Dir(path); path = filepath.Dir(path) {
		for _, pattern := range r.exclude {
			if matched, _ := filepath.Match(r.abs(pattern), path); matched {
				return true
			}
		}
	}
	return false
}

// directory returns the directory that a source of a Git repository names, or "" if it is kept elsewhere. A source
// counts as this repository if its path exists here, and the files on disk stand for every revision. The URL decides
// only if the path is missing here, or is the top, which every repository has.
func (r *repository) directory(url, name string) (string, error) {
	isThis := slices.Contains(r.remotes, lastPart(url))
	isOther := !isThis && url != "" && len(r.remotes) > 0
	dir, err := r.resolve(filepath.Join(r.top, name))
	if errors.Is(err, fs.ErrNotExist) && !isThis || dir == r.top && isOther {
		return "", nil
	}
	return dir, err
}

func (f *file) documents() ([]resource.Object, error) {
	text, err := manifest.Decode(f.name, f.data)
	if err != nil {
		return nil, err
	}
	return text.Documents()
}

// mapping returns the first document, which is empty if the file has none.
func (f *file) mapping() (resource.Object, error) {
	documents, err := f.documents()
	return append(documents, resource.Object{})[0], err
}

func (f *file) objects(keep func(resource.Object) bool) ([]manifest.Object, error) {
	text, err := manifest.Decode(f.name, f.data)
	if err != nil {
		return nil, err
	}
	return text.Objects(keep)
}
