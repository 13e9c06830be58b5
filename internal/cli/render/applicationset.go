package render

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

// reportApplicationSet says that a set's Applications were not generated, which takes Argo CD. Its directories
// are checked like any others if the input has them, which is enough unless it gives them values or patches.
func (l *loader) reportApplicationSet(j *job) {
	spec := j.owner.Object["spec"]
	mayHold := mayHoldRollout(asFile(spec))
	for _, source := range sourcesOf(resource.Get(spec, "template", "spec")) {
		changes := resource.Get(spec, "templatePatch") != nil ||
			slices.ContainsFunc([]string{"helm", "kustomize", "plugin", "chart"}, func(key string) bool {
				return resource.Get(source, key) != nil
			})
		mayHold = mayHold || slices.ContainsFunc(l.pathsOfSet(spec, source), func(path string) bool {
			return (changes || !l.isInInput(path)) && l.mayHoldRolloutAt(path)
		})
	}
	j.report(hint("give lint the output of argocd appset generate -o yaml, and leave the set out with --exclude",
		"its Applications were not generated"), mayHold)
}

func (l *loader) isInInput(path string) bool {
	return slices.ContainsFunc(l.Paths, func(name string) bool {
		dir, err := filepath.EvalSymlinks(l.repo.abs(name))
		return err == nil && within(dir, path)
	})
}

// pathsOfSet returns the files and directories in which a set's source may find its chart and values.
func (l *loader) pathsOfSet(spec, source any) (paths []string) {
	names := []string{resource.String(source, "path")}
	for _, entry := range resource.List(source, "helm", "valueFiles") {
		name := resource.String(entry)
		if _, rest, _ := strings.Cut(name, "/"); strings.HasPrefix(name, "$") || strings.HasPrefix(name, "/") {
			names = append(names, rest)
		} else if names[0] != "" {
			names = append(names, names[0]+"/"+name)
		}
	}
	generated := textsUnder("path", resource.Get(spec, "generators"))
	if len(generated) > 0 {
		names = slices.DeleteFunc(names, func(name string) bool { return strings.HasPrefix(name, "{{") })
	}
	for _, name := range append(names, generated...) {
		if i := strings.IndexAny(name, "{*?["); i >= 0 {
			name = filepath.Dir(name[:i] + "x")
		}
		if name != "" {
			paths = append(paths, filepath.Join(l.repo.top, name))
		}
	}
	for _, c := range l.chartsNamed(resource.String(source, "chart")) {
		paths = append(paths, c.dir)
	}
	return paths
}

// textsUnder returns each text that has a key, at any depth.
func textsUnder(key string, value any) (texts []string) {
	if text := resource.String(value, key); text != "" {
		texts = append(texts, text)
	}
	for _, member := range resource.Map(value) {
		texts = append(texts, textsUnder(key, member)...)
	}
	for _, item := range resource.List(value) {
		texts = append(texts, textsUnder(key, item)...)
	}
	return texts
}
