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
	// Patches are the files that the kustomizations among them apply as patches.
	Patches []string
	// JSONPatches are the places where a JSON patch names a path under trafficRouting, the first of each file.
	JSONPatches []*FileError
}

// Load reads files, directories and "-", and returns the objects that keep accepts, in order.
// It fails only on a directory, or past the limit for all files together.
func Load(given []string, stdin io.Reader, keep func(resource.Object) bool) (Loaded, error) {
	paths, err := Expand(given)
	if err != nil {
		return Loaded{}, err
	}
	files := make([]Loaded, len(paths))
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
	var all Loaded
	for _, file := range files {
		all.Objects = append(all.Objects, file.Objects...)
		all.Patches = append(all.Patches, file.Patches...)
		all.JSONPatches = append(all.JSONPatches, file.JSONPatches...)
		all.Skipped, all.Failed = append(all.Skipped, file.Skipped...), append(all.Failed, file.Failed...)
	}
	return all, context.Cause(ctx)
}

func loadFile(path string, given []string, stdin io.Reader, keep func(resource.Object) bool) (file Loaded) {
	text, err := Read(path, stdin)
	if err != nil {
		return Loaded{Failed: []error{err}}
	}
	file.Patches, file.JSONPatches = text.patchFiles(), text.jsonPatches()
	file.Objects, err = text.Objects(keep)
	if err != nil && text.Skippable(given) {
		file.Skipped = []error{err}
	} else if err != nil {
		file.Failed = []error{err}
	}
	return file
}
