package manifest

import (
	"context"
	"io"
	"os"
	"runtime"
	"sync"

	"k8s.io/client-go/util/workqueue"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

// smallFile is the size up to which files are parsed side by side. Larger ones take turns, to bound memory.
const smallFile = 256 << 10

// Loaded is the content of several files.
type Loaded struct {
	Objects []Object
	// Skipped has an error for each file that does not parse and is Skippable, and Failed for each other one.
	Skipped, Failed []error
}

// File is the content of one file.
type File struct {
	Name    string
	Objects []Object
	// Err says why the file cannot be read, and Skippable whether it may then be passed over.
	Err       error
	Skippable bool
	// Empty is set if the file has no object of any kind, as a values file has none.
	Empty bool
}

// Load reads files, directories and "-", and returns the objects that keep accepts, in order.
// It fails only on a directory, or past the limit for all files together.
func Load(given []string, stdin io.Reader, keep func(resource.Object) bool) (Loaded, error) {
	paths, err := Expand(given, IsManifest)
	if err != nil {
		return Loaded{}, err
	}
	files, err := LoadEach(paths, given, stdin, keep)
	var all Loaded
	for _, file := range files {
		all.Objects = append(all.Objects, file.Objects...)
		if file.Skippable {
			all.Skipped = append(all.Skipped, file.Err)
		} else if file.Err != nil {
			all.Failed = append(all.Failed, file.Err)
		}
	}
	return all, err
}

// LoadEach returns a File for each path. Those that are among given were named by the user.
// It fails only past the limit for all files together.
func LoadEach(paths, given []string, stdin io.Reader, keep func(resource.Object) bool) ([]File, error) {
	files := make([]File, len(paths))
	var large, mu sync.Mutex
	var tally Tally
	ctx, stop := context.WithCancelCause(context.Background())
	defer stop(nil)
	workqueue.ParallelizeUntil(ctx, min(runtime.GOMAXPROCS(0), 4), len(paths), func(i int) {
		if info, err := os.Stat(paths[i]); err != nil || !info.Mode().IsRegular() || info.Size() > smallFile {
			large.Lock()
			defer large.Unlock()
		}
		files[i] = loadFile(paths[i], given, stdin, keep)
		mu.Lock()
		defer mu.Unlock()
		if err := tally.Add(files[i].Objects...); err != nil {
			stop(err)
		}
	})
	return files, context.Cause(ctx)
}

func loadFile(path string, given []string, stdin io.Reader, keep func(resource.Object) bool) File {
	text, err := Read(path, stdin)
	if err != nil {
		return File{Name: text.Name, Err: err}
	}
	file := File{Name: text.Name, Empty: true}
	file.Objects, file.Err = text.Objects(func(object resource.Object) bool {
		file.Empty = false
		return keep(object)
	})
	file.Skippable = file.Err != nil && text.Skippable(given)
	return file
}
