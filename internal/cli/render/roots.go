package render

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/checks"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/manifest"
)

// root is a file, chart or kustomization of the input, with all that its Applications lead to.
// It counts only while no other root uses it.
type root struct {
	path string
	// name is that of a chart or kustomization, for people. It is empty for a plain file.
	name string
	// values are the files of --values with which a chart is rendered.
	values []*file
	// kindless is set for a plain file that has no object.
	kindless bool
	// jobs begins with the root's own.
	jobs []*job
	// uses has the files and directories that the jobs render.
	uses sets.Set[string]
}

func (l *loader) addRoot(path, name, file string) *job {
	r := &root{path: path, name: name, uses: sets.Set[string]{}}
	r.jobs = []*job{{root: r, turn: otherRoots, file: file, line: 1}}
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
	// Bases and patches are only parts of what is applied.
	parts := sets.Set[string]{}
	for _, r := range l.roots {
		parts.Insert(r.uses.UnsortedList()...)
	}
	plain = slices.DeleteFunc(plain, func(f plainFile) bool { return parts.Has(f.path) })
	variants, err := l.valuesVariants()
	if err != nil {
		return err
	}
	for _, dir := range sets.List(sets.New(found.charts...)) {
		l.addChartRoots(dir, variants)
	}
	for _, path := range found.templates {
		if f, err := l.repo.read(path); err == nil && !parts.Has(f.path) && hasRollout(f) {
			l.addRoot(f.path, "", f.name).finish(looseTemplate(f.name, 1))
		}
	}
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
		f := plainFile{filepath.Join(name, rel), path}
		if info, err := os.Lstat(path); err == nil && info.Mode()&fs.ModeSymlink != 0 {
			f.path, err = l.repo.resolve(path)
			if err != nil {
				unchecked := unreadable(err)
				unchecked.File = f.name
				l.unchecked = append(l.unchecked, unchecked)
				continue
			}
		}
		plain = append(plain, f)
	}
	return plain
}

func (l *loader) addPlainRoots(plain []plainFile) error {
	names := make([]string, len(plain))
	for i, f := range plain {
		names[i] = f.name
	}
	files, err := manifest.LoadEach(names, l.Paths, l.Stdin, l.keeps)
	if err != nil {
		return err
	}
	jobs := make([]*job, len(files))
	for i, f := range files {
		j := l.addRoot(plain[i].path, "", f.Name)
		jobs[i], j.objects, j.hasObjects, j.done = j, f.Objects, !f.Empty, true
		switch {
		case f.Err != nil && (!f.Skippable || l.isRolloutTemplate(j.root.path, f.Err)):
			j.finish(unreadable(f.Err))
		case f.Empty && names[i] == "-":
			j.finish(emptyInput(f.Name))
		default:
			j.root.kindless = f.Empty && f.Err == nil
		}
	}
	for _, j := range jobs {
		l.follow(j)
	}
	return nil
}

func (l *loader) isRolloutTemplate(path string, parsing error) bool {
	if !errors.Is(parsing, manifest.ErrTemplate) {
		return false
	}
	f, err := l.repo.read(path)
	return err == nil && hasRollout(f)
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
			err := hint("correct --values", "it matches %d files", len(matches))
			err.File = pattern
			return nil, err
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
	if target, err := filepath.EvalSymlinks(path); err == nil && !l.repo.holds(path) {
		path, l.repo.allowed = target, append(l.repo.allowed, target)
	}
	f, err := l.repo.read(path)
	if cause, ok := errors.AsType[*manifest.FileError](err); ok {
		cause.File = name
	}
	return f, err
}

// unusedValues finds the values files that no chart was rendered with.
func (l *loader) unusedValues(roots []*root) (unchecked []Unchecked) {
	if len(l.Values) > 0 && !slices.ContainsFunc(roots, func(r *root) bool { return len(r.values) > 0 }) {
		unchecked = append(unchecked, Unchecked{
			File: l.Values[0], Line: 1, Check: checks.NotRendered,
			Message: "--values was not used, since the input has no chart that no Application or HelmRelease names",
			Remedy:  "give only the chart's directory with -f",
		})
	}
	for _, r := range roots {
		if !r.kindless || len(l.charts) == 0 || filepath.Ext(r.path) == ".json" {
			continue
		}
		if f, err := l.repo.read(r.path); err == nil && canarySign.Match(f.data) {
			unchecked = append(unchecked, Unchecked{
				File: r.jobs[0].file, Line: 1, Check: checks.UnusedValues,
				Message: "it looks like the values of a Rollout, and no chart was rendered with it",
				Remedy:  "give the Application or HelmRelease that names it, give it with --values, or --exclude it",
			})
		}
	}
	return unchecked
}
