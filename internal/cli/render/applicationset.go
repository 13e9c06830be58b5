package render

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

// These patterns read the JSON of a set, since a generator may lie at any depth.
var (
	// setChanges finds the keys with which a set renders a directory in its own way.
	setChanges = regexp.MustCompile(`"(helm|kustomize|plugin|chart|templatePatch)":`)
	// setPath finds a path or a $ref's file, and captures it up to its first variable or wildcard.
	setPath = regexp.MustCompile(`(?:"path":"|"\$\w+/)([^"{*?\[]*)(.)`)
)

// reportApplicationSet says that a set's Applications were not generated, which takes Argo CD. Its directories
// are checked like any others, which is enough unless it gives them values or patches.
func (l *loader) reportApplicationSet(j *job) {
	spec := resource.Text(j.owner.Object["spec"])
	var paths []string
	for _, found := range setPath.FindAllStringSubmatch(spec, -1) {
		name := found[1]
		if found[2] != `"` {
			name = filepath.Dir(name + "x")
		}
		// A path that is all variable comes from a generator's, if there is one.
		if found[1] != "" || found[2] != "{" || !strings.Contains(spec, `"git":`) {
			paths = append(paths, filepath.Join(l.repo.top, name))
		}
	}
	for _, source := range sourcesOf(resource.Get(j.owner.Object, "spec", "template", "spec")) {
		for _, c := range l.chartsNamed(resource.String(source, "chart")) {
			paths = append(paths, c.dir)
		}
	}
	j.report(hint("leave the set out with --exclude, and check its chart with -f CHART --values 'PATTERN', "+
		"or give lint the output of argocd appset generate -o yaml", "its Applications were not generated"),
		mayHoldRollout(j.spec()) || setChanges.MatchString(spec) && slices.ContainsFunc(paths, l.mayHoldRolloutAt))
}
