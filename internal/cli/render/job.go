package render

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/checks"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/manifest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

// These limits stop Applications that generate more Applications without end.
const (
	maxJobs  = 10_000
	maxDepth = 10
)

const renderItYourself = "render it yourself and give lint the result, and leave the source out with --exclude"

// phase orders the jobs. Owners come first, so that a chart or overlay which one of them names is not also rendered by
// itself. ConfigMaps are rendered before the Flux objects that read them.
type phase int

const (
	// withOwners are the jobs that may give Applications, HelmReleases or Kustomizations.
	withOwners phase = iota
	withoutOwners
	// withVariables are the Flux Kustomizations that take variables from ConfigMaps.
	withVariables
	helmReleases
	otherRoots
)

// job renders one root, Application, HelmRelease or Kustomization. One goroutine has it at a time.
type job struct {
	root *root
	// parent is the job that gave the owner. Both are nil for a root's own job.
	parent      *job
	owner       *manifest.Object
	application string
	// file and line are where a failure is reported.
	file string
	line int
	// cluster is empty for the one to which the root is applied.
	cluster string
	// namespace is that of objects which name none.
	namespace string
	phase     phase
	depth     int
	// steps add to objects, or change them.
	steps          []func(context.Context) error
	kustomizations []*kustomization
	// sources are the values and patches in which a field of the objects may have been written.
	sources []passage
	// neighbours are the jobs whose ConfigMaps and Secrets the owner can name.
	neighbours []*job

	done    bool
	objects []manifest.Object
	// hasObjects is set once an object of any kind has been seen.
	hasObjects bool
	unchecked  []Unchecked
}

// nextJobs returns the unfinished jobs of the earliest phase. If phases are given, it considers only those.
func nextJobs(roots []*root, phases []phase) (next []*job) {
	for _, r := range roots {
		for _, j := range r.jobs {
			switch {
			case j.done || len(phases) > 0 && !slices.Contains(phases, j.phase):
			case len(next) == 0 || j.phase < next[0].phase:
				next = []*job{j}
			case j.phase == next[0].phase:
				next = append(next, j)
			}
		}
	}
	return next
}

func (j *job) run(ctx context.Context) {
	for _, step := range j.steps {
		j.fail(step(ctx))
	}
	j.done, j.steps = true, nil
}

// spec returns the owner's spec as YAML, which is empty if there is no owner.
func (j *job) spec() *file {
	if j.owner == nil {
		return &file{}
	}
	return asFile(j.owner.Object["spec"])
}

// add takes the objects of one source. As in Argo CD, they replace those of the same name from earlier sources.
func (j *job) add(objects []manifest.Object, namespace string) {
	added := map[string]bool{}
	for i, o := range objects {
		if namespace != "" && namespaceOf(o.Object) == "" && resource.Map(o.Object, "metadata") != nil {
			objects[i].Object = resource.With(o.Object, namespace, "metadata", "namespace")
		}
		added[nameOf(objects[i].Object)] = true
	}
	j.objects = slices.DeleteFunc(j.objects, func(o manifest.Object) bool { return added[nameOf(o.Object)] })
	j.objects = append(j.objects, objects...)
}

// filterFor returns a filter of objects that also sets the job's hasObjects.
func (l *loader) filterFor(j *job) func(resource.Object) bool {
	return func(object resource.Object) bool {
		j.hasObjects = true
		return l.keeps(object)
	}
}

// parseFiles returns the objects of plain manifests.
func (l *loader) parseFiles(j *job, files []*file) (all []manifest.Object) {
	for _, f := range files {
		objects, err := f.objects(l.filterFor(j))
		j.report(err, err != nil && (mayHoldRollout(f) || mayHoldOwners(f)))
		all = append(all, objects...)
	}
	return all
}

// fail reports an error, if there is one.
func (j *job) fail(err error) { j.report(err, true) }

// report records why something was not rendered. It is an error if that may hold a Rollout, and otherwise a note.
func (j *job) report(err error, mayHoldRollout bool) {
	if err == nil {
		return
	}
	unchecked := unreadable(err)
	if unchecked.File == "" {
		unchecked.File, unchecked.Line = j.file, j.line
	}
	unchecked.Check = checks.NotRendered
	unchecked.once = errors.Is(err, errNoTool) || errors.Is(err, errNotDownloaded)
	if !mayHoldRollout {
		unchecked.Check = ""
	}
	j.unchecked = append(j.unchecked, unchecked)
}

// planOwners plans a job for each owner among the objects of a finished job.
func (l *loader) planOwners(parent *job) {
	for _, found := range parent.objects {
		kind := ownerKind(found.Object)
		if kind == "" || l.excludesOwner(found) || parent.root.hasJobFor(found.Object, parent.cluster) {
			continue
		}
		// The caller may give the parent's objects a namespace while it reads this one.
		found.Object = resource.With(found.Object, maps.Clone(resource.Map(found.Object, "metadata")), "metadata")
		j := &job{
			root: parent.root, parent: parent, owner: &found, application: nameOf(found.Object),
			file: found.File, line: found.Line, cluster: parent.cluster, phase: withoutOwners, depth: parent.depth + 1,
		}
		l.jobs++
		if j.depth > maxDepth || l.jobs > maxJobs {
			parent.fail(hint("give fewer at a time, or end the loop",
				"%s is past the limit of %d in all, or of %d inside each other", j.application, maxJobs, maxDepth))
			return
		}
		j.root.jobs = append(j.root.jobs, j)
		switch kind {
		case "Application":
			l.planApplication(j)
		case "ApplicationSet":
			l.reportApplicationSet(j)
		case "HelmRelease":
			j.fail(l.planFlux(j, l.planHelmRelease))
		case "Kustomization":
			j.fail(l.planFlux(j, l.planFluxKustomization))
		}
	}
}

func (l *loader) excludesOwner(owner manifest.Object) bool {
	name := resource.String(owner.Object, "kind") + "/" + resource.String(owner.Object, "metadata", "name")
	return l.repo.excludes(l.repo.abs(owner.File)) || slices.ContainsFunc(l.Exclude, func(pattern string) bool {
		matched, _ := path.Match(pattern, name)
		return matched
	})
}

// hasJobFor reports whether an owner has a job already. One may deploy itself, as Flux's own Kustomization does.
func (r *root) hasJobFor(owner resource.Object, cluster string) bool {
	return slices.ContainsFunc(r.jobs, func(j *job) bool {
		if j.owner == nil || j.parent.cluster != cluster {
			return false
		}
		sameName := resource.String(j.owner.Object, "metadata", "name") == resource.String(owner, "metadata", "name")
		return sameName && sameNamespace(namespaceOf(j.owner.Object), namespaceOf(owner)) &&
			resource.Equal(j.owner.Object["spec"], owner["spec"])
	})
}

// ownerKind returns the kind of an object that names things to deploy, and otherwise "".
func ownerKind(object resource.Object) string {
	group, _, _ := strings.Cut(resource.String(object, "apiVersion"), "/")
	switch kind := resource.String(object, "kind"); {
	case group == "argoproj.io" && (kind == "Application" || kind == "ApplicationSet"),
		group == "helm.toolkit.fluxcd.io" && kind == "HelmRelease",
		group == "kustomize.toolkit.fluxcd.io" && kind == "Kustomization":
		return kind
	}
	return ""
}

func namespaceOf(object resource.Object) string {
	return resource.String(object, "metadata", "namespace")
}

// sameNamespace reports whether two namespaces can be the same. An empty one matches any, since it is set only when the
// object is applied.
func sameNamespace(a, b string) bool { return cmp.Or(a, b) == cmp.Or(b, a) }

// nameOf returns "Kind namespace/name".
func nameOf(object resource.Object) string {
	name := strings.TrimPrefix(namespaceOf(object)+"/"+resource.String(object, "metadata", "name"), "/")
	return resource.String(object, "kind") + " " + name
}
