// Package render turns a repository into the objects that go to each of its environments. It follows Argo CD's
// Applications and Flux's HelmReleases and Kustomizations, which it calls owners, and runs the user's helm and
// kustomize. A chart or kustomization is rendered whole, or not at all.
//
// The repository is not trusted, since it may be anyone's pull request. Nothing is downloaded, and no plugin runs. The
// tools run with no shell, no kubeconfig and almost no environment, on a temporary copy of the files that they need. A
// path or symbolic link that leads out of the repository or into .git is an error, and a kustomization that names
// anything remote never reaches kustomize.
//
// What cannot be rendered is an error only if its text shows a sign of a Rollout (see signs.go). Otherwise it is a
// note, so that a third party's chart does not fail the run.
package render

import (
	"context"
	"errors"
	"io"
	"runtime"
	"slices"
	"sync"

	"k8s.io/client-go/util/workqueue"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/checks"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/manifest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

const looseTemplate = "it is a template that belongs to no chart in the input, so it was not checked"

// Options say what to read.
type Options struct {
	// Paths are files, directories, and "-" for Stdin.
	Paths []string
	Stdin io.Reader
	// Namespace is that of a release which names none.
	Namespace string
	// Values are files, or patterns of files, for the charts that nothing in the input names.
	Values []string
	// Exclude has patterns of paths, and of Kind/name, to leave out.
	Exclude []string
	// Keep accepts the objects that the caller needs.
	Keep func(resource.Object) bool
}

// Group is the objects that are applied as one.
type Group struct {
	// Owner is the Application, HelmRelease or Flux Kustomization that names the objects. It is nil if none does.
	Owner *manifest.Object
	// Application is the owner's kind, namespace and name, for people.
	Application string
	// Environment distinguishes the groups that come from the same files, such as "prod". It may be empty.
	Environment string
	// Objects are those that Keep accepts, and any Applications, HelmReleases and Kustomizations.
	Objects []manifest.Object
}

// Environment is the groups that go to one cluster.
type Environment []Group

// Unchecked is a part of the input that gave no objects, or may have given only some.
type Unchecked struct {
	File                     string
	Line                     int
	Application, Environment string
	// Check is the id of the finding. It is empty for what is kept elsewhere and shows no sign of a Rollout.
	Check           string
	Message, Remedy string
	// once is set if one remedy serves all the Applications that have this message, so that it is reported once.
	once bool
}

func (u Unchecked) isError() bool { return u.Check != "" }

// Result is all that the input holds.
type Result struct {
	Environments []Environment
	Unchecked    []Unchecked
}

// loader is the state of one Load.
type loader struct {
	Options
	repo *repository
	// charts has each chart that has been read, by its directory.
	charts map[string]*chart
	roots  []*root
	jobs   int
	tally  manifest.Tally
	// unchecked is what belongs to no job.
	unchecked []Unchecked
}

// Load reads and renders the input. Whatever goes wrong is in the result.
func Load(ctx context.Context, options Options) Result {
	l, err := newLoader(options)
	if err == nil {
		err = l.run(ctx)
	}
	if err != nil {
		return Result{Unchecked: []Unchecked{unreadable(err)}}
	}
	return l.result(outermost(l.roots))
}

func newLoader(options Options) (*loader, error) {
	repo, err := newRepository(options.Paths, options.Exclude)
	return &loader{Options: options, repo: repo, charts: map[string]*chart{}}, err
}

// run renders until no job is left. If phases are given, it runs only the jobs of those. Each round may find owners,
// which add jobs. It fails only on wrong options, or past the limit for all objects together.
func (l *loader) run(ctx context.Context, phases ...phase) error {
	if err := l.findRoots(); err != nil {
		return err
	}
	for {
		roots := outermost(l.roots)
		jobs := nextJobs(roots, phases)
		if len(jobs) == 0 {
			return nil
		}
		if jobs[0].phase == withVariables || jobs[0].phase == helmReleases {
			setNeighbours(jobs, roots)
		}
		var mu sync.Mutex
		// A job that starts after ctx has ended fails, which is better than to be left out in silence.
		running, stop := context.WithCancelCause(context.WithoutCancel(ctx))
		workqueue.ParallelizeUntil(running, runtime.GOMAXPROCS(0), len(jobs), func(i int) {
			jobs[i].run(ctx)
			mu.Lock()
			defer mu.Unlock()
			if err := l.tally.Add(jobs[i].objects...); err != nil {
				stop(err)
			}
		})
		err := context.Cause(running)
		stop(nil)
		if err != nil {
			return err
		}
		for _, j := range jobs {
			l.planOwners(j)
		}
	}
}

func (l *loader) result(roots []*root) Result {
	result := Result{Unchecked: l.unchecked}
	if len(l.Values) > 0 && !slices.ContainsFunc(roots, func(r *root) bool { return r.hasValues }) {
		result.Unchecked = append(result.Unchecked, Unchecked{
			File: l.Values[0], Line: 1, Check: checks.NotRendered,
			Message: "--values was not used, since the input has no chart that no Application or HelmRelease names",
			Remedy:  "give only the chart's directory with -f",
		})
	}
	keys, index, empty := environmentsOf(roots), map[environment]int{}, true
	for _, r := range roots {
		for _, j := range r.jobs {
			empty = empty && !j.hasObjects
			// An Application that names the directory in which it lies has rendered that again, as it is deployed.
			if j.owner == nil && r.uses.Has(r.path) {
				j.objects = nil
			}
			key := keys.of(j)
			group := Group{Owner: j.owner, Application: j.application, Environment: r.name}
			if j.owner != nil {
				group.Environment = key.name()
			}
			if group.Environment == "." { // There is nothing to tell it from.
				group.Environment = ""
			}
			group.Objects = slices.DeleteFunc(j.objects, func(o manifest.Object) bool { return holdsValues(o.Object) })
			if _, ok := index[key]; !ok {
				index[key], result.Environments = len(index), append(result.Environments, nil)
			}
			result.Environments[index[key]] = append(result.Environments[index[key]], group)
			result.addUnchecked(group, j.unchecked)
		}
	}
	if empty && !slices.ContainsFunc(result.Unchecked, Unchecked.isError) {
		result.Unchecked = append(result.Unchecked, emptyInput(l.Paths[0]))
	}
	return result
}

func (r *Result) addUnchecked(group Group, all []Unchecked) {
	for _, unchecked := range all {
		unchecked.Application, unchecked.Environment = group.Application, group.Environment
		isSame := func(other Unchecked) bool {
			return other.Message == unchecked.Message && other.Check == unchecked.Check
		}
		if !unchecked.once || !slices.ContainsFunc(r.Unchecked, isSame) {
			r.Unchecked = append(r.Unchecked, unchecked)
		}
	}
}

func emptyInput(name string) Unchecked {
	return Unchecked{
		File: name, Line: 1, Check: checks.EmptyInput, Message: "it holds no Kubernetes object, so nothing was checked",
		Remedy: "check the path, or the command that wrote it",
	}
}

// unreadable describes an error about a file.
func unreadable(err error) Unchecked {
	unchecked := Unchecked{Line: 1, Check: checks.UnreadableFile, Message: err.Error(), Remedy: "run lint again"}
	if cause, ok := errors.AsType[*manifest.FileError](err); ok {
		unchecked.File, unchecked.Line = cause.File, max(1, cause.Line)
		unchecked.Message, unchecked.Remedy = cause.Cause.Error(), cause.Remedy
	}
	if errors.Is(err, manifest.ErrTemplate) {
		unchecked.Check, unchecked.Message = checks.NotRendered, looseTemplate
		unchecked.Remedy = "give its chart's directory, or " + renderItYourself
	}
	return unchecked
}

// keeps reports whether an object is kept: one that the caller needs, an owner, or one that Flux reads values from.
func (l *loader) keeps(object resource.Object) bool {
	return l.Keep(object) || ownerKind(object) != "" || holdsValues(object)
}
