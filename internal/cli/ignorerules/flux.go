package ignorerules

import (
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/lists"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/record"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/service"
)

// applyEdits is an annotation that turns a Kustomization's rule off for one object, so that an edit under its
// paths lands. Only Flux reads it.
const applyEdits = record.Annotation + "-apply-edits"

// kustomization is the part of a Kustomization that holds the rules.
type kustomization struct {
	APIVersion string `yaml:"apiVersion"`
	Kind       string `yaml:"kind"`
	Spec       struct {
		Ignore []fluxRule `yaml:"ignore"`
	} `yaml:"spec"`
}

// helmRelease is the part of a HelmRelease that holds the rules and the kind of apply.
type helmRelease struct {
	APIVersion string `yaml:"apiVersion"`
	Kind       string `yaml:"kind"`
	Spec       struct {
		Install struct {
			ServerSideApply bool `yaml:"serverSideApply"`
		} `yaml:"install"`
		Upgrade struct {
			ServerSideApply string `yaml:"serverSideApply"`
		} `yaml:"upgrade"`
		DriftDetection struct {
			Ignore []fluxRule `yaml:"ignore"`
		} `yaml:"driftDetection"`
	} `yaml:"spec"`
}

type fluxRule struct {
	Target fluxTarget `yaml:"target"`
	Paths  []string   `yaml:"paths"`
}

// The first four members of fluxTarget are regular expressions.
type fluxTarget struct {
	Group              string `yaml:"group,omitempty"`
	Kind               string `yaml:"kind"`
	Namespace          string `yaml:"namespace,omitempty"`
	Name               string `yaml:"name"`
	AnnotationSelector string `yaml:"annotationSelector,omitempty"`
}

// WriteFlux prints the rules twice: as a fragment of a Kustomization, which needs kustomize-controller 1.9, and as one
// of a HelmRelease.
func WriteFlux(w io.Writer, objects []*Object) error {
	const comment = "# Merge this into the Kustomization. An edit under these paths lands only while\n" +
		"# its object has the annotation " + applyEdits + " in Git.\n"
	if err := writeYAML(w, comment, newKustomization(objects)); err != nil {
		return err
	}
	return writeYAML(w, "---\n# Or merge this into the HelmRelease.\n", newHelmRelease(objects))
}

func newKustomization(objects []*Object) kustomization {
	k := kustomization{APIVersion: "kustomize.toolkit.fluxcd.io/v1", Kind: "Kustomization"}
	for _, o := range objects {
		rule := o.fluxRule()
		rule.Target.AnnotationSelector = "!" + applyEdits
		k.Spec.Ignore = append(k.Spec.Ignore, rule)
	}
	return k
}

func newHelmRelease(objects []*Object) helmRelease {
	release := helmRelease{APIVersion: "helm.toolkit.fluxcd.io/v2", Kind: "HelmRelease"}
	// The rules stop only drift correction. An upgrade that is applied server-side would reset every weight and selector.
	release.Spec.Install.ServerSideApply = false
	release.Spec.Upgrade.ServerSideApply = "disabled"
	release.Spec.DriftDetection.Ignore = lists.Map(objects, (*Object).fluxRule)
	return release
}

func (o *Object) fluxRule() fluxRule {
	return fluxRule{
		Target: fluxTarget{
			Group: o.group(), Kind: o.Kind.Name, Namespace: regexp.QuoteMeta(o.namespace), Name: regexp.QuoteMeta(o.Name),
		},
		Paths: o.pointers(),
	}
}

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")

// pointers returns the object's rules as JSON pointers. Each ends at the first list: Flux copies the
// live value to the same index in Git's list, where an edit may have put another route.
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
