package render

import (
	"cmp"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

const (
	chartFile  = "Chart.yaml"
	valuesFile = "values.yaml"
	// These limits end symbolic links and dependencies that lead in a circle.
	maxChartEntries = 20_000
	maxChartDepth   = 32
)

var (
	chartName   = regexp.MustCompile(`^\w[\w.-]*$`)
	archiveName = regexp.MustCompile(`^charts/([^/]+?)(-v?\d+\.\d+[^/]*)?\.tgz$`)
)

// chart is a Helm chart, with the local dependencies that helm dependency build would add.
type chart struct {
	dir      string
	metadata resource.Object
	// files has the chart's own files and its subcharts', by their paths in the copy that helm gets.
	files map[string]*file
	// subcharts and archives are found by name, and by alias.
	subcharts map[string]*chart
	archives  map[string]*file
	// remote are the dependencies that would have to be downloaded. An empty chart stands in for each.
	remote []dependency
	err    error

	mayHoldOwners bool
	// copy and copyWithoutValues return the directory to give to helm.
	copy, copyWithoutValues func() (string, error)
}

// dependency is a chart's name, and the key under which the top chart has its values.
type dependency struct{ name, key string }

func isChart(dir string) bool { return exists(filepath.Join(dir, chartFile)) }

// chart reads a chart once. It is only for planning, which one goroutine does.
func (l *loader) chart(dir string) *chart {
	if known := l.charts[dir]; known != nil {
		return known
	}
	c := (&chartReader{repo: l.repo}).read(dir, 0)
	c.mayHoldOwners = mayHoldOwners(c.all())
	copier := func(without string) func() (string, error) {
		return sync.OnceValues(func() (string, error) {
			files := map[string][]byte{}
			for name, f := range c.files {
				files[name] = f.data
			}
			delete(files, without)
			return l.writeFiles(files)
		})
	}
	c.copy, c.copyWithoutValues = copier(""), copier(valuesFile)
	l.charts[dir] = c
	return c
}

// all returns the chart's files, in the order of their names.
func (c *chart) all() (files []*file) {
	for _, name := range slices.Sorted(maps.Keys(c.files)) {
		files = append(files, c.files[name])
	}
	return files
}

// uses returns the directories and default values of the chart's dependencies, and its own default values.
func (c *chart) uses() []string {
	paths := []string{filepath.Join(c.dir, valuesFile)}
	for _, sub := range c.subcharts {
		paths = append(append(paths, sub.dir), sub.uses()...)
	}
	return paths
}

// chartReader reads one chart and all its dependencies.
type chartReader struct {
	repo    *repository
	entries int
}

func (r *chartReader) read(dir string, depth int) *chart {
	c := &chart{dir: dir, files: map[string]*file{}, subcharts: map[string]*chart{}, archives: map[string]*file{}}
	metadata, err := r.repo.read(filepath.Join(dir, chartFile))
	if err == nil {
		c.metadata, err = metadata.mapping()
	}
	if err == nil {
		err = r.readDirectory(c, dir, "", depth)
	}
	if err == nil {
		err = r.addDependencies(c, depth)
	}
	c.err = err
	return c
}

// readDirectory follows symbolic links, as helm does, but none that leaves the repository.
func (r *chartReader) readDirectory(c *chart, dir, prefix string, depth int) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return hint("check its permissions", "%w", err)
	}
	r.entries += len(entries)
	if r.entries > maxChartEntries || depth > maxChartDepth {
		return hint("look for a symbolic link or a dependency that leads in a circle",
			"the chart is past the limit of %d files, or of %d levels", maxChartEntries, maxChartDepth)
	}
	for _, entry := range entries {
		if entry.IsDir() && prefix == "" && strings.HasPrefix(entry.Name(), ".") || entry.Name() == ".git" {
			continue
		}
		name := path.Join(prefix, entry.Name())
		target, err := r.repo.resolve(filepath.Join(dir, entry.Name()))
		switch {
		case err != nil:
		case prefix == "charts" && isChart(target):
			err = c.addSubchart(name, r.read(target, depth+1))
		case isDir(target):
			err = r.readDirectory(c, target, name, depth+1)
		default:
			err = r.readFile(c, target, name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *chartReader) readFile(c *chart, path, name string) error {
	f, err := r.repo.read(path)
	if err != nil {
		return err
	}
	c.files[name] = f
	if archive := archiveName.FindStringSubmatch(name); archive != nil {
		c.archives[archive[1]] = f
	}
	return nil
}

func (c *chart) addSubchart(prefix string, sub *chart) error {
	name := resource.String(sub.metadata, "name")
	c.subcharts[name] = sub
	for below, f := range sub.files {
		c.files[prefix+"/"+below] = f
	}
	for _, remote := range sub.remote {
		c.remote = append(c.remote, dependency{remote.name, name})
	}
	return sub.err
}

func (r *chartReader) addDependencies(c *chart, depth int) error {
	declared := resource.List(c.metadata, "dependencies")
	if old := c.files["requirements.yaml"]; old != nil {
		requirements, _ := old.mapping() // helm says what is wrong with it.
		declared = append(declared, resource.List(requirements, "dependencies")...)
	}
	for _, item := range declared {
		name := resource.String(item, "name")
		key := cmp.Or(resource.String(item, "alias"), name)
		local, isLocal := strings.CutPrefix(resource.String(item, "repository"), "file://")
		switch {
		case !chartName.MatchString(name):
			return hint("correct "+chartFile, "the chart has a dependency named %q", name)
		case c.subcharts[name] != nil || c.archives[name] != nil:
		case isLocal:
			dir, err := r.repo.resolve(join(c.dir, local))
			if err == nil {
				err = c.addSubchart("charts/"+name, r.read(dir, depth+1))
			}
			if err != nil {
				return err
			}
		default:
			c.remote = append(c.remote, dependency{name, key})
			c.files["charts/"+name+"/"+chartFile] = asFile(resource.Object{
				"apiVersion": "v2", "name": name, "version": "0.0.0",
			})
		}
		if sub := c.subcharts[name]; sub != nil {
			c.subcharts[key] = sub
		}
		c.archives[key] = c.archives[name]
	}
	return nil
}

// join returns a path that is relative to dir, or absolute.
func join(dir, name string) string {
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(dir, name)
}

// template returns the file that helm calls name, which begins with the chart's name.
// For a packed subchart it is the archive, and for an unknown name Chart.yaml.
func (c *chart) template(name string) *file {
	_, name, _ = strings.Cut(name, "/")
	if below, ok := strings.CutPrefix(name, "charts/"); ok {
		sub, _, _ := strings.Cut(below, "/")
		if c.subcharts[sub] != nil {
			return c.subcharts[sub].template(below)
		}
		return cmp.Or(c.archives[sub], c.files[chartFile])
	}
	return cmp.Or(c.files[name], c.files[chartFile])
}

// helpers returns the files that hold named templates.
func (c *chart) helpers() (files []*file) {
	return slices.DeleteFunc(c.all(), func(f *file) bool { return !strings.HasPrefix(filepath.Base(f.path), "_") })
}
