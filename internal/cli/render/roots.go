package render

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/manifest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/lists"
)

// root is a file, chart or kustomization of the input, with all that its owners deploy. A root that another one uses,
// such as a base, is left out of the result.
type root struct {
	path string
	// name is that of a chart or kustomization, for people. It is empty for a plain file.
	name string
	// hasValues is set for a chart that is rendered with --values.
	hasValues bool
	// jobs begins with the root's own.
	jobs []*job
	// uses has the files and directories that the jobs render.
	uses sets.Set[string]
}

func (r *root) use(files ...*file) {
	for _, f := range files {
		r.uses.Insert(f.path)
	}
}

func (l *loader) addRoot(path, name, file string) *job {
	r := &root{path: path, name: name, uses: sets.Set[string]{}}
	r.jobs = []*job{{root: r, phase: otherRoots, file: file, line: 1}}
	l.roots = append(l.roots, r)
	return r.jobs[0]
}

// plainFile is a manifest that is read as it is.
type plainFile struct{ name, path string }

// findRoots reads the plain files, and plans the rendering of each chart and kustomization.
func (l *loader) findRoots() error {
	found, plain := l.findFiles()
	for _, dir := range sets.List(sets.New(found.kustomizations...)) {
		l.addKustomizationRoot(dir)
	}
	variants, err := l.valuesVariants()
	if err != nil {
		return err
	}
	for _, dir := range sets.List(sets.New(found.charts...)) {
		l.addChartRoots(dir, variants)
	}
	for _, path := range found.templates {
		if l.repo.fileMatches(path, canarySign) {
			l.addRoot(path, "", l.repo.name(path)).fail(&manifest.FileError{Cause: manifest.ErrTemplate})
		}
	}
	// Bases, patches and values are only parts of what is applied.
	parts := usedByOthers(l.roots)
	plain = slices.DeleteFunc(plain, func(f plainFile) bool { return parts.Has(f.path) })
	return l.addPlainRoots(plain)
}

// findFiles sorts the given paths, and all below them, by what can read them.
func (l *loader) findFiles() (all listing, plain []plainFile) {
	for _, name := range l.Paths {
		path, err := filepath.EvalSymlinks(l.repo.abs(name))
		switch {
		case name == "-" || err != nil:
			plain = append(plain, plainFile{name, l.repo.abs(name)}) // Reading it says what is wrong.
		case l.repo.excludes(path):
		case isDir(path):
			plain = append(plain, l.findInDirectory(name, path, &all)...)
		case manifest.IsKustomization(path) || filepath.Base(path) == chartFile:
			all.add(path)
		default:
			plain = append(plain, plainFile{name, path})
		}
	}
	return all, plain
}

func (l *loader) findInDirectory(name, dir string, all *listing) (plain []plainFile) {
	found, err := l.repo.list(dir)
	if err == nil && len(found.manifests)+len(found.charts)+len(found.kustomizations) == 0 {
		err = &manifest.FileError{
			File: name, Cause: errors.New("it holds no .yaml, .yml or .json file"), Remedy: "name another directory",
		}
	}
	if err != nil {
		l.unchecked = append(l.unchecked, unreadable(err))
	}
	all.charts, all.templates = append(all.charts, found.charts...), append(all.templates, found.templates...)
	all.kustomizations = append(all.kustomizations, found.kustomizations...)
	for _, path := range found.manifests {
		rel, _ := filepath.Rel(dir, path) // Both are absolute.
		target, err := l.repo.resolve(path)
		if err != nil {
			l.unchecked = append(l.unchecked, unreadable(inFile(filepath.Join(name, rel), err)))
		} else {
			plain = append(plain, plainFile{filepath.Join(name, rel), target})
		}
	}
	return plain
}

func (l *loader) addPlainRoots(plain []plainFile) error {
	names := lists.Map(plain, func(f plainFile) string { return f.name })
	files, err := manifest.LoadEach(names, l.Paths, l.Stdin, l.keeps)
	if err != nil {
		return err
	}
	first := len(l.roots)
	for i, f := range files {
		path := plain[i].path
		j := l.addRoot(path, "", f.Name)
		j.objects, j.hasObjects, j.done = f.Objects, !f.Empty, true
		switch {
		case f.Err != nil && (!f.Skippable || l.repo.fileMatches(path, canarySign) || l.repo.fileMatches(path, ownerSign)):
			j.unchecked = append(j.unchecked, unreadable(f.Err))
		case f.Empty && names[i] == "-":
			j.unchecked = append(j.unchecked, emptyInput(f.Name))
		case f.Empty && filepath.Ext(path) != ".json" && l.repo.fileMatches(path, canarySign):
			// This is dropped with the root if an owner turns out to use the file.
			j.fail(hint("give the Application or HelmRelease that names it, give it with --values, or --exclude it",
				"it looks like the values or a patch of a Rollout, and nothing was rendered with it"))
		}
	}
	for _, r := range l.roots[first:] {
		l.planOwners(r.jobs[0])
	}
	return nil
}

// outermost returns the roots that no other uses, in order. Of those that use each other, one is kept.
func outermost(roots []*root) []*root {
	kept := sets.Set[*root]{}
	for open := slices.Clone(roots); len(open) > 0; {
		used := usedByOthers(open)
		top := slices.DeleteFunc(slices.Clone(open), func(r *root) bool { return used.Has(r.path) })
		if len(top) == 0 {
			top = []*root{slices.MaxFunc(open, func(a, b *root) int { return cmp.Compare(len(a.uses), len(b.uses)) })}
		}
		kept.Insert(top...)
		used = usedByOthers(top)
		open = slices.DeleteFunc(open, func(r *root) bool { return kept.Has(r) || used.Has(r.path) })
	}
	return slices.DeleteFunc(slices.Clone(roots), func(r *root) bool { return !kept.Has(r) })
}

func usedByOthers(roots []*root) sets.Set[string] {
	used := sets.Set[string]{}
	for _, r := range roots {
		for path := range r.uses {
			if path != r.path {
				used.Insert(path)
			}
		}
	}
	return used
}

// valuesVariants returns a list of files for each way to choose one match of every --values.
func (l *loader) valuesVariants() ([][]*file, error) {
	variants := [][]*file{nil}
	for _, pattern := range l.Values {
		matches, _ := filepath.Glob(pattern)
		if len(matches) == 0 || len(matches)*len(variants) > maxJobs {
			return nil, inFile(pattern, hint("correct --values", "it matches %d files", len(matches)))
		}
		var longer [][]*file
		for _, match := range matches {
			f, err := l.readGiven(match)
			if err != nil {
				return nil, err
			}
			for _, variant := range variants {
				longer = append(longer, append(slices.Clip(variant), f))
			}
		}
		variants = longer
	}
	return variants, nil
}

// readGiven reads a file that the user has named. It may lie outside the repository, but not link out of it.
func (l *loader) readGiven(name string) (*file, error) {
	path := l.repo.abs(name)
	if target, err := filepath.EvalSymlinks(path); err == nil && !l.repo.contains(path) {
		path, l.repo.allowed = target, append(l.repo.allowed, target)
	}
	f, err := l.repo.read(path)
	return f, inFile(name, err)
}

// inFile sets the file of a FileError, and returns the error.
func inFile(name string, err error) error {
	if cause, ok := errors.AsType[*manifest.FileError](err); ok {
		cause.File = name
	}
	return err
}
