package render

import (
	"bytes"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/manifest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/lists"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

const originAnnotation = "config.kubernetes.io/origin"

var originPath = regexp.MustCompile(`(?m)^(?:path|configuredIn): ['"]?(.*?)['"]?$`)

// passage is the YAML document of a file that begins at the line from. If that is 0, it is the whole file.
type passage struct {
	*file
	from int
}

// find returns the first line that matches and is no comment, or 0.
func (p passage) find(pattern *regexp.Regexp) int {
	number := 0
	for line := range bytes.Lines(p.data) {
		number++
		switch {
		case number < p.from || bytes.HasPrefix(bytes.TrimSpace(line), []byte("#")):
		case p.from > 0 && bytes.HasPrefix(line, []byte("---")):
			return 0
		case pattern.Match(line):
			return number
		}
	}
	return 0
}

// search returns the file and line that match the earliest possible pattern, or the line 0.
func search(passages []passage, patterns ...*regexp.Regexp) (name string, line int) {
	for _, pattern := range patterns {
		for _, p := range passages {
			if line := p.find(pattern); line > 0 && p.name != "" {
				return p.name, line
			}
		}
	}
	return "", 0
}

func wholeFile(f *file) passage { return passage{file: f} }

// passageOf returns the text of an object, if it lies in a file of the repository.
func (l *loader) passageOf(o manifest.Object) []passage {
	if f, err := l.repo.read(l.repo.abs(o.File)); err == nil {
		return []passage{{f, o.Line}}
	}
	return nil
}

// ownerPassages returns the text of a job's owner, which may have values and patches,
// and then the values and patches that may have gone into the owner.
func (l *loader) ownerPassages(j *job) []passage {
	if j.owner == nil {
		return nil
	}
	name := []byte(resource.String(j.owner.Object, "metadata", "name"))
	return append(l.passageOf(*j.owner), lists.Filter(j.parent.sources, func(p passage) bool {
		return bytes.Contains(p.data, name) || !bytes.Contains(p.data, []byte("metadata:"))
	})...)
}

// valueAt returns the value at a path of keys and list indexes.
func valueAt(value any, path []string) any {
	for _, key := range path {
		list := resource.List(value)
		if i, err := strconv.Atoi(key); err == nil && i >= 0 && i < len(list) {
			value = list[i]
		} else {
			value = resource.Get(value, key)
		}
	}
	return value
}

// fieldPatterns returns patterns for the lines that may have set a field: those with its key,
// and for a scalar those with its key and value, and those with its value under any key.
func fieldPatterns(object resource.Object, path []string) (key *regexp.Regexp, values []*regexp.Regexp) {
	name, value := path[len(path)-1], valueAt(object, path)
	if _, err := strconv.Atoi(name); err == nil && len(resource.Map(value)) == 1 { // A step has one key.
		for name, value = range resource.Map(value) {
			break
		}
	}
	keyText := `(^|[\s{,"'])` + regexp.QuoteMeta(fmt.Sprintf("%.200s", name)) + `["']?:`
	switch value.(type) {
	case string, int64:
		valueText := `\s*["']?` + regexp.QuoteMeta(fmt.Sprintf("%.200v", fmt.Sprint(value))) + `["']?\s*($|[,}\]#])`
		values = []*regexp.Regexp{regexp.MustCompile(keyText + valueText), regexp.MustCompile(`[:\[,]` + valueText)}
	}
	return regexp.MustCompile(keyText), values
}

// placeInChart sets the file and line of each rendered object to those of its template, which helm names in "# Source:"
// lines.
func (l *loader) placeInChart(j *job, r *release, objects []manifest.Object, output []byte) {
	for _, f := range slices.Backward(r.values) {
		j.sources = append(j.sources, wholeFile(f))
	}
	defaults := lists.Map(r.chart.matching(valuesFile), wholeFile)
	sources := slices.Concat(j.sources, l.ownerPassages(j), defaults)
	j.sources = append(j.sources, defaults...)
	lines := strings.Split(string(output), "\n")
	helpers, earlier := r.chart.matching("_*"), map[string]int{}
	source, next := "", 0
	for i, o := range objects {
		for ; next < min(o.Line, len(lines)); next++ {
			if name, ok := strings.CutPrefix(lines[next], "# Source: "); ok {
				source = strings.TrimSpace(name)
			}
		}
		kind := resource.String(o.Object, "kind")
		template := findKind(kind, earlier[source+" "+kind], append([]*file{r.chart.template(source)}, helpers...))
		earlier[source+" "+kind]++
		objects[i] = manifest.Object{Object: o.Object, File: template.name, Line: max(1, template.from), Repeated: o.Repeated}
		objects[i].Locate = func(path []string) (string, int) { return locateInChart(o.Object, path, template, sources) }
	}
}

// findKind returns where a template, or else a named template that it may include, begins its nth object of a kind.
func findKind(kind string, n int, templates []*file) passage {
	for _, f := range templates {
		var found []int
		number := 0
		for line := range bytes.Lines(f.data) {
			number++
			if rest, ok := bytes.CutPrefix(line, []byte("kind:")); ok && string(bytes.Trim(rest, " \"'\r\n")) == kind {
				found = append(found, number)
			}
		}
		if len(found) > 0 {
			return passage{f, found[n%len(found)]}
		}
	}
	return wholeFile(templates[0])
}

// locateInChart returns the line of a field in the template or in the values, or else that of the nearest field above
// it. helm keeps no line numbers, so this goes by the text, and may pick another line that reads the same.
func locateInChart(object resource.Object, path []string, template passage, values []passage) (string, int) {
	own := []passage{template}
	for ; len(path) > 0; path = path[:len(path)-1] {
		key, withValue := fieldPatterns(object, path)
		if name, line := search(own, withValue[:min(1, len(withValue))]...); line > 0 {
			return name, line
		}
		if name, line := search(values, withValue...); line > 0 {
			return name, line
		}
		if name, line := search(append(own, values...), key); line > 0 {
			return name, line
		}
	}
	return template.name, max(1, template.from)
}

// placeInKustomization sets the file and line of each built object to those of its original, which kustomize names in
// the origin annotation. It removes that annotation.
func (l *loader) placeInKustomization(j *job, k *kustomization, objects []manifest.Object) {
	parsed := map[*file][]manifest.Object{}
	j.sources = append(j.sources, lists.Map(k.edits, wholeFile)...)
	edits := append(l.ownerPassages(j), j.sources...)
	for i, o := range objects {
		origin := manifest.Object{File: j.file, Line: j.line}
		if f := k.originOf(o.Object); f != nil {
			if _, ok := parsed[f]; !ok {
				parsed[f], _ = f.objects(l.keeps) // kustomize has read it.
			}
			origin = findOriginal(o.Object, f.name, parsed[f])
		}
		built := resource.Without(o.Object, "metadata", "annotations", originAnnotation)
		if len(resource.Map(built, "metadata", "annotations")) == 0 {
			built = resource.Without(built, "metadata", "annotations")
		}
		objects[i] = origin
		objects[i].Object = built
		objects[i].Locate = func(path []string) (string, int) { return locateInOverlay(built, path, origin, edits) }
	}
}

func (k *kustomization) originOf(object resource.Object) *file {
	found := originPath.FindStringSubmatch(resource.Annotation(object, originAnnotation))
	if found == nil {
		return nil
	}
	f, _ := k.repo.read(filepath.Join(k.dir, found[1]))
	return f
}

// findOriginal returns the object of a file from which one was built. Its name may have gained a prefix or suffix.
func findOriginal(built resource.Object, file string, candidates []manifest.Object) manifest.Object {
	best, longest := manifest.Object{File: file, Line: 1}, -1
	for _, o := range candidates {
		name := resource.String(o.Object, "metadata", "name")
		if o.Object["kind"] == built["kind"] && len(name) > longest &&
			strings.Contains(resource.String(built, "metadata", "name"), name) {
			best, longest = o, len(name)
		}
	}
	return best
}

// locateInOverlay finds a field in the patch that has changed it, or else in the original.
func locateInOverlay(built resource.Object, path []string, origin manifest.Object, edits []passage) (string, int) {
	if before := valueAt(origin.Object, path); len(path) > 0 && !resource.Equal(before, valueAt(built, path)) {
		key, patterns := fieldPatterns(built, path)
		if before == nil && len(patterns) == 0 {
			patterns = append(patterns, key)
		}
		if name, line := search(edits, patterns...); line > 0 {
			return name, line
		}
	}
	return origin.Place(path...)
}
