package render

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
)

// environment identifies the groups that go to one cluster, and are therefore checked together.
type environment struct {
	// cluster is set where an owner names one.
	cluster string
	// directory is the name of the directories that hold this environment's owners, such as "prod".
	directory string
	// alone is set for a chart or kustomization of which nothing says where it goes.
	alone *root
}

func (e environment) name() string {
	if e.alone != nil {
		return e.alone.name
	}
	return cmp.Or(e.cluster, e.directory)
}

// environments has the files and directories that each stand for an environment.
type environments struct{ paths sets.Set[string] }

// environmentsOf finds the directories that stand for different clusters. Where each cluster runs its own Argo CD or
// Flux, no owner names its cluster. But two roots that define the same owner or Rollout cannot go to one cluster, so an
// environment begins where their paths differ, as at clusters/prod and clusters/staging.
func environmentsOf(roots []*root) environments {
	e := environments{sets.Set[string]{}}
	if !slices.ContainsFunc(roots, (*root).hasOwners) {
		return e
	}
	roots = slices.DeleteFunc(slices.Clone(roots), (*root).isAlone)
	slices.SortStableFunc(roots, func(a, b *root) int { return cmp.Compare(a.path, b.path) })
	last := map[string]*root{}
	for _, r := range roots {
		for name, isOwner := range r.definitions() {
			// The same Rollout twice in one directory, or in plain files, is more likely a mistake.
			if other := last[name]; other != nil && (isOwner || r.deploysApartFrom(other)) {
				e.paths.Insert(upToDifference(r.path, other.path), upToDifference(other.path, r.path))
			}
			last[name] = r
		}
	}
	return e
}

// of returns the environment of a job's objects. Directories of one name, such as web/prod and cart/prod, are one.
func (e environments) of(j *job) environment {
	switch {
	case j.cluster != "":
		return environment{cluster: j.cluster}
	case j.root.isAlone():
		return environment{alone: j.root}
	}
	var names []string
	for path := j.root.path; len(e.paths) > 0 && path != filepath.Dir(path); path = filepath.Dir(path) {
		if e.paths.Has(path) {
			names = slices.Insert(names, 0, strings.TrimSuffix(filepath.Base(path), ".yaml"))
		}
	}
	return environment{directory: strings.Join(names, "/")}
}

// upToDifference returns path up to its first element that other lacks, such as a/b for a/b/c and a/x. It is "" if
// there is none.
func upToDifference(path, other string) (first string) {
	for ; !within(path, other) && path != filepath.Dir(path); path = filepath.Dir(path) {
		first = path
	}
	return first
}

func (r *root) hasOwners() bool { return len(r.jobs) > 1 }

// isAlone reports whether a root is a chart or kustomization of which nothing says where it goes. It is then an
// environment of its own.
func (r *root) isAlone() bool { return r.name != "" && (!r.hasOwners() || r.hasValues) }

// deploysApartFrom reports whether two roots lie in different directories, and at least one has owners.
func (r *root) deploysApartFrom(other *root) bool {
	return r.directory() != other.directory() && (r.hasOwners() || other.hasOwners())
}

func (r *root) directory() string {
	if r.name == "" {
		return filepath.Dir(r.path)
	}
	return r.path
}

// definitions names the owners and Rollouts that go to the root's own cluster, and says which are owners.
func (r *root) definitions() map[string]bool {
	names := map[string]bool{}
	for _, j := range r.jobs {
		if j.cluster != "" {
			continue
		}
		if j.owner != nil {
			names[j.application] = true
		}
		for _, o := range j.objects {
			if !isRollout(o) {
				continue
			}
			names[nameOf(o.Object)] = false
			if j.owner == nil { // Overlays of one base may give it different names.
				names[fmt.Sprint(o.File, ":", o.Line)] = false
			}
		}
	}
	return names
}

// setNeighbours sets the neighbours of each job: its parent first, and then the finished jobs in the parent's
// environment.
func setNeighbours(jobs []*job, roots []*root) {
	e := environmentsOf(roots)
	finished := map[environment][]*job{}
	for _, r := range roots {
		for _, j := range r.jobs {
			if j.done && len(j.objects) > 0 {
				finished[e.of(j)] = append(finished[e.of(j)], j)
			}
		}
	}
	for _, j := range jobs {
		j.neighbours = append([]*job{j.parent}, finished[e.of(j.parent)]...)
	}
}
