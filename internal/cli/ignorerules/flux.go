package ignorerules

import (
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/service"
)

// fluxObject is the part of a Kustomization or a HelmRelease that holds the rules.
type fluxObject struct {
	APIVersion string `yaml:"apiVersion"`
	Kind       string `yaml:"kind"`
	Spec       struct {
		Ignore         []fluxRule `yaml:"ignore,omitempty"`
		DriftDetection struct {
			Ignore []fluxRule `yaml:"ignore,omitempty"`
		} `yaml:"driftDetection,omitempty"`
	} `yaml:"spec"`
}

type fluxRule struct {
	// The members of Target are regular expressions.
	Target struct {
		Group     string `yaml:"group,omitempty"`
		Kind      string `yaml:"kind"`
		Namespace string `yaml:"namespace,omitempty"`
		Name      string `yaml:"name"`
	} `yaml:"target"`
	Paths []string `yaml:"paths"`
}

// WriteFlux prints the rules twice: as a fragment of a Kustomization, and of a HelmRelease.
func WriteFlux(w io.Writer, objects []*Object) error {
	rules := make([]fluxRule, len(objects))
	for i, o := range objects {
		target := &rules[i].Target
		target.Group, target.Kind = o.group(), o.Kind.Name
		target.Namespace, target.Name = regexp.QuoteMeta(o.namespace), regexp.QuoteMeta(o.Name)
		rules[i].Paths = o.pointers()
	}
	kustomization := fluxObject{APIVersion: "kustomize.toolkit.fluxcd.io/v1", Kind: "Kustomization"}
	release := fluxObject{APIVersion: "helm.toolkit.fluxcd.io/v2", Kind: "HelmRelease"}
	kustomization.Spec.Ignore, release.Spec.DriftDetection.Ignore = rules, rules
	const comment = "# Merge this into the Kustomization. Edits in Git under these paths no longer land.\n"
	if err := writeYAML(w, comment, kustomization); err != nil {
		return err
	}
	return writeYAML(w, "---\n# Or merge this into the HelmRelease, if that corrects drift.\n", release)
}

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")

// pointers returns the object's rules as JSON pointers. Each ends at the first list, since the items move.
func (o *Object) pointers() (pointers []string) {
	if o.Kind == service.Kind { // A selector is applied as a whole, and Flux keeps only what has a path in Git.
		return []string{"/" + strings.Join(selectorPath, "/")}
	}
	for _, r := range o.rules {
		var pointer strings.Builder
		for _, s := range r.path {
			if s.isItem() {
				break
			}
			pointer.WriteString("/" + pointerEscapes.Replace(s.key))
		}
		pointers = append(pointers, pointer.String())
	}
	slices.Sort(pointers)
	return slices.Compact(pointers)
}
