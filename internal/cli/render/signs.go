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

const (
	notInComment = `(?m)^[^#\n]*`
	// canaryWords leave out the plugin's bare name, which the values of Argo Rollouts' own chart have.
	canaryWords = `trafficRouting\b|setWeight|stableService|canaryService|lanekeeper(/|~1)router["']?[:/]`
	rolloutKind = `\bkind["']?: *["']?Rollout\b`
)

var (
	canarySign  = regexp.MustCompile(notInComment + `(` + canaryWords + `)`)
	rolloutSign = regexp.MustCompile(notInComment + `(trafficRouting\b|` + rolloutKind + `)`)
	// anySign also finds the values with which charts turn a Rollout on.
	anySign = regexp.MustCompile(notInComment + `(` + canaryWords + `|` + rolloutKind +
		`|(^|[ "'{.])(rollout|canary)(["']?:|(\.\w+)+["']?(:|$)))`)
	// rolloutDocument finds a Rollout itself, and no reference to one.
	rolloutDocument = regexp.MustCompile(`(?m)^` + rolloutKind)
	ownerSign       = regexp.MustCompile(`\bkind["']?: *["']?(Application|HelmRelease)\b|kustomize\.toolkit\.fluxcd\.io/v`)
)

// hasRollout reports whether a template or source spells out a Rollout or its routing.
func hasRollout(f *file) bool {
	return f.mentions("Rollout", "trafficRouting") && rolloutSign.Match(f.data)
}

// mentions rules most files out far faster than a pattern does.
func (f *file) mentions(words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return bytes.Contains(f.data, []byte(word)) })
}

// mayHoldRollout reports whether files show any sign of a Rollout.
func mayHoldRollout(files ...*file) bool {
	return slices.ContainsFunc(files, func(f *file) bool { return anySign.Match(f.data) })
}

// mayHoldOwners reports whether files seem to have an Application, HelmRelease or Flux Kustomization.
func mayHoldOwners(files []*file) bool {
	return slices.ContainsFunc(files, func(f *file) bool {
		return f.mentions("Application", "fluxcd.io") && ownerSign.Match(f.data)
	})
}

// asFile returns a value as YAML that lies in no file.
func asFile(value any) *file {
	data, _ := yaml.Marshal(value) // It came from YAML.
	return &file{data: data}
}

func isRollout(o manifest.Object) bool {
	return resource.String(o.Object, "kind") == traffic.Rollout.Name
}

// mayHoldRolloutAt looks at a file, or at all that a directory holds or includes.
func (l *loader) mayHoldRolloutAt(path string) bool {
	path, err := l.repo.resolve(path)
	if err != nil {
		return false
	}
	found, _ := l.repo.list(path)
	return slices.ContainsFunc(found.charts, func(dir string) bool { return mayHoldRollout(l.chart(dir).all()...) }) ||
		slices.ContainsFunc(found.kustomizations, func(dir string) bool {
			return mayHoldRollout(l.readKustomization(dir, nil).inputs...)
		}) ||
		slices.ContainsFunc(append(found.manifests, found.templates...), func(path string) bool {
			f, err := l.repo.read(path)
			return err == nil && mayHoldRollout(f)
		})
}
