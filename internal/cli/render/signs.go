package render

import (
	"bytes"
	"regexp"
	"slices"

	"sigs.k8s.io/yaml"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/manifest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// This file guesses from the text of files whether what cannot be rendered may hold or change a Rollout.

const (
	notInComment = `(?m)^[^#\n]*`
	// canaryWords leave out the plugin's bare name, which the values of Argo Rollouts' own chart have.
	canaryWords = `trafficRouting\b|setWeight|stableService|canaryService|lanekeeper(/|~1)router["']?[:/]`
	rolloutKind = `\bkind["']?: *["']?Rollout\b`
)

var (
	// rolloutDocument finds a Rollout itself, and no reference to one.
	rolloutDocument = regexp.MustCompile(`(?m)^` + rolloutKind)
	canarySign      = regexp.MustCompile(notInComment + `(` + canaryWords + `)|^` + rolloutKind)
	// anySign also finds references, and the values with which charts turn a Rollout on.
	anySign = regexp.MustCompile(notInComment + `(` + canaryWords + `|` + rolloutKind +
		`|(^|[ "'{.=])(rollout|canary)(["']?[:=]|(\.\w+)+["']?([:=,}]|$)))`)
	ownerSign = regexp.MustCompile(
		`\bkind["']?: *["']?(Application|ApplicationSet|HelmRelease)\b|kustomize\.toolkit\.fluxcd\.io/v`)
	objectSign = regexp.MustCompile(`(?m)^\W?(["']|.*[{,] *["']?)?apiVersion["']?:`)
)

// fileMatches reports whether a file of the repository can be read and matches a pattern.
func (r *repository) fileMatches(path string, sign *regexp.Regexp) bool {
	f, err := r.read(path)
	return err == nil && sign.Match(f.data)
}

// mayHoldRollout reports whether files show any sign of a Rollout.
func mayHoldRollout(files ...*file) bool {
	return slices.ContainsFunc(files, func(f *file) bool { return anySign.Match(f.data) })
}

// mayHoldOwners reports whether files seem to have an Application, HelmRelease or Flux Kustomization.
func mayHoldOwners(files ...*file) bool {
	return slices.ContainsFunc(files, func(f *file) bool {
		// These words rule most files out far faster than the pattern does.
		mentions := bytes.Contains(f.data, []byte("Application")) || bytes.Contains(f.data, []byte("fluxcd.io"))
		return mentions && ownerSign.Match(f.data)
	})
}

// mayHoldRolloutAt reports whether a file, or anything that a directory holds or includes, shows a sign of a Rollout.
func (l *loader) mayHoldRolloutAt(path string) bool {
	path, err := l.repo.resolve(path)
	if err != nil {
		return false
	}
	found, _ := l.repo.list(path)
	files, _ := l.repo.readAll(append(found.manifests, found.templates...))
	for _, dir := range found.charts {
		files = append(files, l.chart(dir).all()...)
	}
	for _, dir := range found.kustomizations {
		files = append(files, l.repo.readKustomization(dir, overrides{}).inputs...)
	}
	return mayHoldRollout(files...)
}

// asFile returns a value as YAML that lies in no file.
func asFile(value any) *file {
	data, _ := yaml.Marshal(value) // It came from YAML.
	return &file{data: data}
}

func isRollout(o manifest.Object) bool {
	return resource.String(o.Object, "kind") == traffic.Rollout.Name
}
