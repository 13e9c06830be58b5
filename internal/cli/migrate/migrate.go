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
	"reflect"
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

// job is a Rollout that has a trafficRouting key. Its move is nil if it stays as it is.
type job struct {
	*move
	name string
	line int
}

// Rewrite moves the router blocks of every Rollout in a manifest.
func Rewrite(text manifest.Text, options Options) (Result, error) {
	objects, err := readObjects(text)
	if err != nil {
		return Result{}, err
	}
	result := Result{UTF8: text.UTF8, Objects: objects}
	result.HandEdits = handEdits(text, objects, options)
	var jobs []*job
	var errs []error
	for _, found := range objects {
		object := found.Object
		kind := resource.String(object, "kind")
		_, routed := resource.Map(object, routingPath[:3]...)[routingPath[3]]
		if !routed || kind != "Rollout" {
			continue
		}
		r := newRollout(object, options)
		j := &job{move: r.plan(), name: text.Name + ": " + r.String()}
		jobs = append(jobs, j)
		for _, refusal := range r.refusals {
			errs = append(errs, fmt.Errorf("%s: %s", j.name, refusal))
		}
		if j.move != nil {
			result.Moved++
			result.Rollouts = append(result.Rollouts, found)
			result.Warnings = append(result.Warnings, r.general...)
			for _, warning := range r.warnings {
				result.Warnings = append(result.Warnings, j.name+": "+warning)
			}
		}
	}
	if len(errs) > 0 || result.Moved == 0 {
		return result, errors.Join(errs...)
	}

	var out strings.Builder
	rest := jobs
	for _, part := range streams(string(text.UTF8)) {
		part, rest, err = editAll(part, rest)
		if err != nil {
			return Result{}, blame(text.Name, err)
		}
		out.WriteString(part)
	}
	text.UTF8 = []byte(out.String())
	sameObject := func(a, b manifest.Object) bool { return reflect.DeepEqual(a.Object, b.Object) }
	if got, err := text.Objects(nil); err != nil || !slices.EqualFunc(got, objects, sameObject) {
		return Result{}, blame(text.Name, mismatch(out.String(), jobs))
	}
	result.UTF8 = text.UTF8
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

// editAll carries out the first of the jobs, one for each Rollout in the text, and returns the others.
func editAll(text string, jobs []*job) (string, []*job, error) {
	var added string
	if !strings.HasSuffix(text, "\n") && !strings.HasSuffix(text, "\r") {
		added = cmp.Or(lineBreak.FindString(text), "\n")
	}
	for text += added; ; {
		s, err := parse(text)
		if err != nil {
			return "", nil, mismatch(text, jobs)
		}
		sites := routings(s.docs)
		if len(sites) > len(jobs) {
			return "", nil, errLayout
		}
		edits, done, err := stepAll(s, sites, jobs)
		if err != nil {
			return "", nil, err
		}
		before := text
		text, err = s.apply(edits)
		if err != nil {
			return "", nil, err
		}
		if done {
			return strings.TrimSuffix(text, added), jobs[len(sites):], nil
		}
		if text == before {
			return "", nil, errLayout
		}
	}
}

func stepAll(s *source, sites []entry, jobs []*job) (edits []edit, done bool, err error) {
	done = true
	edited := map[*yaml.Node]bool{} // Rollouts in a List can share one trafficRouting.
	for i, site := range sites {
		j, routing := jobs[i], resolve(site.value())
		if j.move == nil || j.done {
			continue
		}
		j.line = cmp.Or(j.line, site.key().Line)
		if edited[routing] {
			j.done = true
			continue
		}
		edited[routing] = true
		more, err := j.step(s, site)
		if err != nil {
			return nil, false, &jobError{j, err}
		}
		edits = append(edits, more...)
		done = done && j.done
	}
	return edits, done, nil
}

type jobError struct {
	job   *job
	cause error
}

func (e *jobError) Error() string {
	return fmt.Sprintf("%s, line %d: %v", e.job.name, e.job.line, e.cause)
}

// mismatch explains an edit that did not give the intended objects.
func mismatch(text string, jobs []*job) error {
	cause := errLayout
	if aliasUse.MatchString(text) {
		cause = errShared
	}
	var only *job
	for _, j := range jobs {
		if j.move != nil && only != nil {
			return cause
		} else if j.move != nil {
			only = j
		}
	}
	if only == nil || only.line == 0 {
		return cause
	}
	return &jobError{only, cause}
}

func blame(file string, err error) error {
	if _, named := errors.AsType[*jobError](err); named {
		return err
	}
	return fmt.Errorf("%s: a Rollout cannot be moved: %w", file, err)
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
