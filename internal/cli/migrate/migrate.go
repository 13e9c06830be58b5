// Package migrate moves a Rollout's router blocks to the plugin from the built-in routers and the Gateway API plugin,
// or back. It edits the text of a manifest, so comments and layout stay.
//
// It first works out the intended objects, then edits the text, and then parses the result. If that differs from what
// was intended, it fails and returns no text.
package migrate

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/manifest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/preview"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

var (
	routingPath = []string{"spec", "strategy", "canary", "trafficRouting"}
	aliasUse    = regexp.MustCompile(`[:,[-] *\*\w|<<:`)

	errShared = errors.New("an anchor, alias or merge key (<<) ties its router blocks to other text; " +
		"write them out in full, or move them by hand")
	errLayout = errors.New("its trafficRouting is laid out in a way that cannot be edited safely; " +
		"write it in plain block style, or move the blocks by hand")
)

// Options says which way to move.
type Options struct {
	// Plugin is the name under which the plugin is registered.
	Plugin string
	// Reverse moves back to the built-in routers and the Gateway API plugin.
	Reverse bool
}

// Result is a manifest after the move.
type Result struct {
	UTF8 []byte
	// Moved counts the Rollouts that changed.
	Moved int
	// Patched is true if a kustomization, a JSON patch or a replacement changed.
	Patched bool
	// Objects are as they are after the move. Rollouts are those of them that changed.
	Objects, Rollouts []manifest.Object
	// Warnings name their file, unless they hold for every Rollout.
	Warnings []string
	// HandEdits say what must be changed by hand.
	HandEdits []string

	// configuresKustomize is true for a file that has no object for a cluster.
	configuresKustomize bool
}

// Changed reports whether the text has changed.
func (r Result) Changed() bool { return r.Moved > 0 || r.Patched }

// Rewrite moves the router blocks of every Rollout in a manifest, or edits kustomize's patches to follow them.
func Rewrite(text manifest.Text, options Options) (Result, error) {
	objects, err := readObjects(text)
	if err != nil {
		return Result{}, err
	}
	result := Result{UTF8: text.UTF8, Objects: objects}
	result.configuresKustomize = !slices.ContainsFunc(objects, func(o manifest.Object) bool {
		version := resource.String(o.Object, "apiVersion")
		isOwnKind := slices.Contains([]string{"Kustomization", "Component"}, resource.String(o.Object, "kind"))
		isForKustomize := version == "builtin" || strings.HasPrefix(version, "kustomize.config.")
		return !isForKustomize && (version != "" || !isOwnKind)
	})
	if result.configuresKustomize && bytes.Contains(text.UTF8, []byte(routingPath[3])) {
		return result.movePatches(text, options)
	}
	result.HandEdits = handEdits(text, objects, options)
	return result.moveRollouts(text, options)
}

func (r Result) movePatches(text manifest.Text, options Options) (Result, error) {
	p := patcher{Options: options, file: text.Name}
	edited, err := p.rewrite(string(text.UTF8))
	if err != nil {
		return Result{}, err
	}
	if r.Patched = edited != string(text.UTF8); r.Patched {
		text.UTF8 = []byte(edited)
		p.warnings = append(p.warnings, text.Name+": "+baseToo)
		r.UTF8, r.Warnings = text.UTF8, p.warnings
		if r.Objects, err = readObjects(text); err != nil {
			return Result{}, fmt.Errorf("%s: a patch cannot be moved: %w", text.Name, errLayout)
		}
	}
	r.HandEdits = handEdits(text, r.Objects, options)
	return r, nil
}

func (r Result) moveRollouts(text manifest.Text, options Options) (Result, error) {
	var jobs [][]change // one for each Rollout that has a trafficRouting key
	var errs []error
	for _, found := range r.Objects {
		object := found.Object
		kind := resource.String(object, "kind")
		_, routed := resource.Map(object, routingPath[:3]...)[routingPath[3]]
		if !routed || kind != "Rollout" {
			continue
		}
		ro := newRollout(object, options)
		changes := ro.plan()
		warnings, err := ro.report(text.Name + ": " + ro.String())
		jobs, errs = append(jobs, changes), append(errs, err)
		if changes != nil {
			r.Moved++
			r.Rollouts, r.Warnings = append(r.Rollouts, found), append(r.Warnings, warnings...)
		}
	}
	if err := errors.Join(errs...); err != nil || r.Moved == 0 {
		return r, err
	}

	r.UTF8 = nil
	for _, part := range splitJSONStream(string(text.UTF8)) {
		part, jobs = editAll(part, jobs, routings)
		r.UTF8 = append(r.UTF8, part...)
	}
	if err := r.readBack(text.Name); err != nil {
		return Result{}, err
	}
	return r, nil
}

// readObjects parses a file. One that may be edited has a lower limit, since editing keeps all of its documents in
// memory.
func readObjects(text manifest.Text) ([]manifest.Object, error) {
	if !bytes.Contains(text.UTF8, []byte(routingPath[3])) {
		return text.Objects(preview.Reads)
	}
	if err := text.CheckEntries(manifest.MaxEntries); err != nil {
		return nil, err
	}
	return text.Objects(nil)
}

// editAll applies one list of changes to each trafficRouting that routings finds in the text, in order, as far as it
// can. It returns the new text, and the lists for which the text had no trafficRouting.
func editAll(text string, jobs [][]change, routings func(docs []*yaml.Node) []entry) (string, [][]change) {
	var added string
	if !strings.HasSuffix(text, "\n") && !strings.HasSuffix(text, "\r") {
		added = cmp.Or(lineBreak.FindString(text), "\n")
	}
	for text += added; ; {
		s, err := parse(text)
		if err != nil {
			return text, nil
		}
		sites := routings(s.docs)
		count := min(len(sites), len(jobs))
		var edits []edit
		for i := range count {
			for ; len(jobs[i]) > 0; jobs[i] = jobs[i][1:] {
				if next := jobs[i][0](s, sites[i]); len(next) > 0 {
					edits = append(edits, next...)
					break
				}
			}
		}
		if text = s.apply(edits); text == s.text {
			return strings.TrimSuffix(text, added), jobs[count:]
		}
	}
}

// readBack fails unless the edited text reads as the intended objects. It names the Rollout, where that is known.
func (r Result) readBack(file string) error {
	got, err := manifest.Text{Name: file, UTF8: r.UTF8}.Objects(nil)
	same := func(a, b manifest.Object) bool { return resource.Equal(a.Object, b.Object) }
	if slices.EqualFunc(got, r.Objects, same) {
		return nil
	}
	cause := causeOfMisreading(r.UTF8)
	for _, ro := range r.Rollouts {
		moved := slices.ContainsFunc(got, func(other manifest.Object) bool { return same(ro, other) })
		if !moved && (err == nil || len(r.Rollouts) == 1) {
			return fmt.Errorf("%s: %s, line %d: %w", file, newRollout(ro.Object, Options{}), ro.LineOf(routingPath...), cause)
		}
	}
	return fmt.Errorf("%s: a Rollout cannot be moved: %w", file, cause)
}

// causeOfMisreading is the likely reason why an edited text does not read as it should.
func causeOfMisreading(text []byte) error {
	if aliasUse.Match(text) {
		return errShared
	}
	return errLayout
}

// Stored returns a Rollout of a cluster as it would be after the move to the plugin, or nil if it has
// nothing to move. differences are what would then behave differently, and refusals what stops the move.
func Stored(stored resource.Object, plugin string) (moved resource.Object, differences, refusals []string) {
	r := newRollout(runtime.DeepCopyJSON(stored), Options{Plugin: plugin})
	r.patch = false
	if r.plan() == nil {
		return nil, nil, nil
	}
	return r.object, r.warnings, r.refusals
}
