package render

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/manifest"
)

// chartDirectories are read only by helm, and by the tools that test a chart.
var chartDirectories = []string{"templates", "charts", "crds", "ci", "tests"}

// listing is what lies below a directory.
type listing struct {
	manifests, templates []string
	// charts and kustomizations are directories.
	charts, kustomizations []string
}

// list returns what lies below a directory. It leaves out what is hidden or excluded, and a chart's own directories.
func (r *repository) list(dir string) (found listing, err error) {
	err = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return &manifest.FileError{File: r.name(path), Cause: err, Remedy: "check its permissions"}
		}
		name := entry.Name()
		skip := path != dir && (strings.HasPrefix(name, ".") || r.excludes(path))
		switch {
		case entry.IsDir() && (skip || path != dir && isPartOfChart(path)):
			return fs.SkipDir
		case !entry.IsDir() && !skip:
			found.add(path)
		}
		return nil
	})
	return found, err
}

func isPartOfChart(dir string) bool {
	return slices.Contains(chartDirectories, filepath.Base(dir)) && isChart(filepath.Dir(dir))
}

func (found *listing) add(path string) {
	switch {
	case filepath.Base(path) == chartFile:
		found.charts = append(found.charts, filepath.Dir(path))
	case manifest.IsKustomization(path):
		found.kustomizations = append(found.kustomizations, filepath.Dir(path))
	case manifest.IsManifest(path):
		found.manifests = append(found.manifests, path)
	case manifest.IsTemplate(path):
		found.templates = append(found.templates, path)
	}
}
