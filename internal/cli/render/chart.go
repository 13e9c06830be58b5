package render

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/lists"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

const (
	chartFile  = "Chart.yaml"
	valuesFile = "values.yaml"
	// These limits stop symbolic links and dependencies that form a cycle.
	maxChartEntries = 20_000
	maxChartDepth   = 32
)

var (
	archiveName  = regexp.MustCompile(`^(.*charts/[^/]+?)(-v?\d+\.\d+[^/]*)?\.tgz$`)
	templateName = regexp.MustCompile(`^(?:.*/charts/)?([^/]+)/(templates/.*)`)
	exactVersion = regexp.MustCompile(`^v?\d+\.\d+\.\d+\S*$`)
)

// chart is a Helm chart, with the local dependencies that helm dependency build would add.
type chart struct {
	repo     *repository
	dir      string
	metadata resource.Object
	// files has the chart's own files and its subcharts', by their paths in the copy that helm gets.
	files map[string]*file
	// prefixes has the path in the copy of the chart and of each subchart, by name and by alias.
	prefixes map[string]string
	// archives has the path of each packed subchart, by that path without its version.
	archives map[string]string
	// uses has the directories of the subcharts, and all default values.
	uses []string
	// remote names a dependency that would have to be downloaded.
	remote string

	entries       int
	mayHoldOwners bool
	err           error
}

func isChart(dir string) bool { return exists(filepath.Join(dir, chartFile)) }

// chart reads a chart once. It is only for planning, which one goroutine does.
func (l *loader) chart(dir string) *chart {
	if l.charts[dir] == nil {
		c := &chart{
			repo: l.repo, dir: dir, files: map[string]*file{}, prefixes: map[string]string{}, archives: map[string]string{},
		}
		c.metadata, c.err = c.addChart(dir, "")
		c.mayHoldOwners = mayHoldOwners(c.all()...)
		l.charts[dir] = c
	}
	return l.charts[dir]
}

// chartsNamed returns the input's charts that a chart repository may have under a name.
func (l *loader) chartsNamed(name string) (charts []*chart) {
	for _, dir := range slices.Sorted(maps.Keys(l.charts)) {
		if l.charts[dir].metadata["name"] == filepath.Base(name) {
			charts = append(charts, l.charts[dir])
		}
	}
	return charts
}

// publishedChart returns the directory of the input's chart that has a name and version, or "".
// A range of versions is taken to include the input's.
func (l *loader) publishedChart(name, version string) string {
	for _, c := range l.chartsNamed(name) {
		if c.metadata["version"] == version || !exactVersion.MatchString(version) {
			return c.dir
		}
	}
	return ""
}

// addChart puts the chart of a directory into the copy at a prefix, and returns its Chart.yaml.
func (c *chart) addChart(dir, prefix string) (resource.Object, error) {
	f, err := c.repo.read(filepath.Join(dir, chartFile))
	if err != nil {
		return nil, err
	}
	metadata, err := f.mapping()
	c.prefixes[resource.String(metadata, "name")] = prefix
	c.uses = append(c.uses, filepath.Join(dir, valuesFile))
	if prefix != "" {
		c.uses = append(c.uses, dir)
	}
	err = cmp.Or(err, c.addDirectory(dir, prefix))
	for i, dependency := range resource.List(metadata, "dependencies") {
		if err == nil {
			err = c.addDependency(resource.Map(dependency), dir, prefix+"charts/", i)
		}
	}
	return metadata, err
}

// addDirectory adds a directory's files to the copy. It follows symbolic links, as helm does, but none that leaves the
// repository.
func (c *chart) addDirectory(dir, prefix string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return hint("check its permissions", "%w", err)
	}
	c.entries += len(entries)
	if c.entries > maxChartEntries || strings.Count(prefix, "/") > maxChartDepth {
		return hint("look for a symbolic link or a dependency that leads in a circle",
			"the chart is past the limit of %d files, or of %d levels", maxChartEntries, maxChartDepth)
	}
	for _, entry := range entries {
		if entry.IsDir() && prefix == "" && strings.HasPrefix(entry.Name(), ".") || entry.Name() == ".git" {
			continue
		}
		name := prefix + entry.Name()
		if archive := archiveName.FindStringSubmatch(name); archive != nil {
			c.archives[archive[1]] = name
		}
		target, err := c.repo.resolve(filepath.Join(dir, entry.Name()))
		switch {
		case err != nil:
		case filepath.Base(prefix) == "charts" && isChart(target):
			_, err = c.addChart(target, name+"/")
		case isDir(target):
			err = c.addDirectory(target, name+"/")
		default:
			c.files[name], err = c.repo.read(target)
		}
		if err != nil {
			delete(c.files, name)
			return err
		}
	}
	return nil
}

// addDependency adds the nth dependency of the chart in dir, unless the copy has it below the prefix charts.
func (c *chart) addDependency(dependency resource.Object, dir, charts string, n int) (err error) {
	name := resource.String(dependency, "name")
	local, isLocal := strings.CutPrefix(resource.String(dependency, "repository"), "file://")
	switch {
	case strings.HasPrefix(c.prefixes[name], charts):
	case isLocal:
		delete(c.files, c.archives[charts+name]) // It may be older than the directory.
		if dir, err = c.repo.resolve(join(dir, local)); err == nil {
			_, err = c.addChart(dir, fmt.Sprintf("%sdependency%d/", charts, n)) // helm goes by the name in Chart.yaml.
		}
	default:
		if c.archives[charts+name] == "" {
			c.remote = name
		}
		return nil
	}
	c.prefixes[resource.String(dependency, "alias")] = c.prefixes[name]
	return err
}

// all returns the chart's files, in the order of their names.
func (c *chart) all() []*file {
	return lists.Map(slices.Sorted(maps.Keys(c.files)), func(name string) *file { return c.files[name] })
}

// matching returns the files whose last part matches a pattern, the chart's own before its subcharts'.
func (c *chart) matching(pattern string) []*file {
	files := lists.Filter(c.all(), func(f *file) bool {
		matched, _ := filepath.Match(pattern, filepath.Base(f.path))
		return matched
	})
	slices.Reverse(files)
	return files
}

// template returns the file that helm calls name. For one of a packed subchart it is Chart.yaml.
func (c *chart) template(name string) *file {
	if parts := templateName.FindStringSubmatch(name); parts != nil {
		if prefix, ok := c.prefixes[parts[1]]; ok && c.files[prefix+parts[2]] != nil {
			return c.files[prefix+parts[2]]
		}
	}
	return c.files[chartFile]
}
