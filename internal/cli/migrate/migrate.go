// Package migrate moves a Rollout's router blocks to the plugin from the built-in
// routers and the Gateway API plugin, or back, by editing the text of a manifest.
//
// It first works out the objects that it means, then edits, then reads the
// result back. It returns no text that reads as anything else.
package migrate

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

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
	// Objects are as they stand after the move. Rollouts are those of them that changed.
	Objects, Rollouts []manifest.Object
	// Warnings name their file, unless they hold for every Rollout.
	Warnings []string
	// HandEdits say what must be changed by hand.
	HandEdits []string
}

// Rewrite moves the router blocks of every Rollout in a manifest.
func Rewrite(text manifest.Text, options Options) (Result, error) {
	objects, err := readObjects(text)
	if err != nil {
		return Result{}, err
	}
	result := Result{UTF8: text.UTF8, Objects: objects}
	result.HandEdits = handEdits(text, objects, options)
	var jobs [][]change // one for each Rollout that has a trafficRouting key
	var errs []error
	for _, found := range objects {
		object := found.Object
		kind := resource.String(object, "kind")
		_, routed := resource.Map(object, routingPath[:3]...)[routingPath[3]]
		if !routed || kind != "Rollout" {
			continue
		}
		r := newRollout(object, options)
		changes, name := r.plan(), text.Name+": "+r.String()
		jobs = append(jobs, changes)
		for _, refusal := range r.refusals {
			errs = append(errs, fmt.Errorf("%s: %s", name, refusal))
		}
		if changes != nil {
			result.Moved++
			result.Rollouts = append(result.Rollouts, found)
			result.Warnings = append(result.Warnings, r.general...)
			for _, warning := range r.warnings {
				result.Warnings = append(result.Warnings, name+": "+warning)
			}
		}
	}
	if len(errs) > 0 || result.Moved == 0 {
		return result, errors.Join(errs...)
	}

	result.UTF8 = nil
	for _, part := range streams(string(text.UTF8)) {
		part, jobs = editAll(part, jobs)
		result.UTF8 = append(result.UTF8, part...)
	}
	if err := result.readBack(text.Name); err != nil {
		return Result{}, err
	}
	return result, nil
}

// readObjects has a lower limit for a file that may be edited, since that holds all of its documents at once.
func readObjects(text manifest.Text) ([]manifest.Object, error) {
	if !bytes.Contains(text.UTF8, []byte(routingPath[3])) {
		return text.Objects(preview.Reads)
	}
	if err := text.CheckEntries(manifest.MaxEntries); err != nil {
		return nil, err
	}
	return text.Objects(nil)
}

// editAll carries out the first of the jobs as far as it can, one for each Rollout in the text, and returns the others.
func editAll(text string, jobs [][]change) (string, [][]change) {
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
	cause := errLayout
	if aliasUse.Match(r.UTF8) {
		cause = errShared
	}
	for _, ro := range r.Rollouts {
		moved := slices.ContainsFunc(got, func(other manifest.Object) bool { return same(ro, other) })
		if !moved && (err == nil || len(r.Rollouts) == 1) {
			return fmt.Errorf("%s: %s, line %d: %w", file, newRollout(ro.Object, Options{}), ro.LineOf(routingPath...), cause)
		}
	}
	return fmt.Errorf("%s: a Rollout cannot be moved: %w", file, cause)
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
