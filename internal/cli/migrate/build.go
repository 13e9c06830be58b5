package migrate

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"sigs.k8s.io/yaml"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/manifest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

// kustomization has the keys of that file which can reach a Rollout's strategy.
type kustomization struct {
	Kind, NamePrefix, NameSuffix                    string
	Resources, Bases, Components, Configurations    []string
	PatchesStrategicMerge, Generators, Transformers []string
	Patches, PatchesJSON6902                        []patchEntry
	Replacements                                    []replacement
	HelmCharts                                      []struct{ Name string }
}

type patchEntry struct {
	Path, Patch string
	Target      *selector
}

// selector has regular expressions. Its labels, annotations and namespace are taken to match.
type selector struct{ Kind, Name string }

type replacement struct {
	Path   string
	Source struct {
		selector
		FieldPath string
	}
	Targets []struct {
		Select     selector
		FieldPaths []string
	}
}

// build is what a kustomization makes of its Rollouts.
type build struct {
	isComponent bool
	rollouts    []builtRollout
	// inputs are the files that it reads, of those that change or should.
	inputs []*Input
	// unread is a source of objects that is not on disk, and blind are the steps that may be meant for it.
	unread string
	blind  []step
	// configurations are the texts that tell namePrefix and nameSuffix where names are.
	configurations []string
	renames        bool
}

type builtRollout struct {
	object resource.Object
	// names are all that it has had, since a patch may use any.
	names []string
	steps []step
}

// step is one patch, operation or field path.
type step struct {
	file, text string
	failed     bool
}

// builder follows kustomize as far as the strategy of a Rollout goes. Linking kustomize itself
// would add to the binary that every controller downloads.
type builder struct {
	Options
	// inputs are keyed by their real paths.
	inputs map[string]*Input
	// moved reads the inputs as they are after the move.
	moved bool
	// done has the build of each directory, and open those that are under way.
	done map[string]build
	open map[string]bool
}

// read returns the text of a file, and notes that the build depends on it.
func (b *builder) read(into *build, path string) (text string, ok bool) {
	path = RealPath(path)
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return "", false
	}
	input := b.inputs[path]
	if input != nil && (input.Changed() || input.needsEdit()) {
		into.inputs = append(into.inputs, input)
	}
	if input != nil && input.Changed() && b.moved {
		return string(input.UTF8), true
	}
	stored, err := manifest.Read(path, nil)
	return string(stored.UTF8), err == nil
}

// directory builds a kustomization. It reports false if there is none that can be read.
func (b *builder) directory(dir string) (build, bool) {
	made, ok := b.done[RealPath(dir)]
	if !ok && b.apply(&made, dir) {
		b.done[RealPath(dir)], ok = made, true
	}
	return made, ok
}

// apply carries out a directory's kustomization. A component's acts on what the build has already.
func (b *builder) apply(into *build, dir string) bool {
	var k kustomization
	found := slices.IndexFunc(manifest.KustomizationNames, func(name string) bool {
		text, ok := b.read(into, filepath.Join(dir, name))
		return ok && yaml.Unmarshal([]byte(text), &k) == nil
	})
	key := RealPath(dir)
	if found < 0 || b.open[key] {
		return false
	}
	b.open[key] = true
	defer delete(b.open, key)

	dir, _ = filepath.EvalSymlinks(dir) // Paths are relative to the link's target.
	file := filepath.Join(dir, manifest.KustomizationNames[found])
	b.gather(into, dir, k)
	into.isComponent = k.Kind == "Component"
	into.rename(k.NamePrefix, k.NameSuffix)
	for _, entry := range k.PatchesStrategicMerge {
		b.patch(into, file, patchOf(entry))
	}
	for _, entry := range slices.Concat(k.Patches, k.PatchesJSON6902) {
		b.patch(into, file, entry)
	}
	b.replace(into, file, k.Replacements)
	for _, entry := range k.Transformers {
		b.transform(into, file, entry)
	}
	return true
}

// gather adds the resources, configurations and components of a kustomization.
func (b *builder) gather(into *build, dir string, k kustomization) {
	for _, name := range slices.Concat(k.Resources, k.Bases) {
		if !b.include(into, filepath.Join(dir, name)) {
			into.unread = name
		}
	}
	for _, chart := range k.HelmCharts {
		into.unread = "the chart " + chart.Name
	}
	if len(k.Generators) > 0 {
		into.unread = "a generator"
	}
	for _, name := range k.Configurations {
		text, ok := b.read(into, filepath.Join(dir, name))
		if !ok { // Argo's manual gives the URL of its own.
			for _, router := range routers {
				text += fieldSpec([]string{router}) + "\n"
			}
		}
		into.configurations = append(into.configurations, text)
	}
	for _, name := range k.Components {
		if !b.apply(into, filepath.Join(dir, name)) && strings.Contains(name, "kustomize/names") {
			for _, m := range (Options{Plugin: b.Plugin}).moves() {
				into.configurations = append(into.configurations, fieldSpec(m.to))
			}
		}
	}
}

// include adds a file or a kustomization, and reports whether it could be read.
func (b *builder) include(into *build, path string) bool {
	if text, ok := b.read(into, path); ok {
		for _, object := range objectsOf(text, "Rollout") {
			if resource.String(object, "kind") == "Rollout" {
				into.rollouts = append(into.rollouts, builtRollout{object: object, names: []string{nameOf(object)}})
			}
		}
		return true
	}
	base, ok := b.directory(path)
	into.rollouts, into.inputs = append(into.rollouts, base.rollouts...), append(into.inputs, base.inputs...)
	into.configurations = append(into.configurations, base.configurations...)
	into.unread, into.renames = cmp.Or(into.unread, base.unread), into.renames || base.renames
	return ok
}

func nameOf(object resource.Object) string { return resource.String(object, "metadata", "name") }

// objectsOf parses a text only if it has a word.
func objectsOf(text, word string) (objects []resource.Object) {
	if strings.Contains(text, word) {
		all, _ := manifest.Text{UTF8: []byte(text)}.Objects(nil) // Rewrite has reported the error.
		for _, found := range all {
			objects = append(objects, found.Object)
		}
	}
	return objects
}

func (made *build) rename(prefix, suffix string) {
	if prefix+suffix == "" {
		return
	}
	made.renames = true
	for i, ro := range made.rollouts {
		made.rollouts[i].names = append(slices.Clip(ro.names), prefix+ro.names[len(ro.names)-1]+suffix)
	}
}

// patchOf reads an item of a list that takes both paths and texts.
func patchOf(entry string) patchEntry {
	if strings.ContainsAny(entry, "\n{") {
		return patchEntry{Patch: entry}
	}
	return patchEntry{Path: entry}
}

// load returns the text of a patch, and the file that has it.
func (b *builder) load(into *build, kustomization string, entry patchEntry) (file, text string) {
	if entry.Path == "" {
		return kustomization, entry.Patch
	}
	file = filepath.Join(filepath.Dir(kustomization), entry.Path)
	text, _ = b.read(into, file)
	return file, text
}

func (b *builder) patch(into *build, kustomization string, entry patchEntry) {
	file, text := b.load(into, kustomization, entry)
	for _, op := range operations(text) {
		if entry.Target != nil && resource.String(op, "op") != "" {
			into.change(*entry.Target, step{file: file, text: resource.Text(op)}, func(ro resource.Object) resource.Object {
				return applyOperation(ro, resource.Map(op))
			})
		}
	}
	for _, merge := range objectsOf(text, "strategy") {
		own := selector{Kind: resource.String(merge, "kind"), Name: regexp.QuoteMeta(nameOf(merge))}
		spec := resource.Object{"spec": merge["spec"]}
		into.change(*cmp.Or(entry.Target, &own), step{file: file, text: resource.Text(spec)},
			func(ro resource.Object) resource.Object { return resource.Map(applyMerge(ro, spec)) })
	}
}

// replace notes which field paths lead to a field, and which to the mapping that is to have it. It copies no value.
func (b *builder) replace(into *build, kustomization string, replacements []replacement) {
	for _, entry := range replacements {
		file, all := kustomization, []replacement{entry}
		if entry.Path != "" {
			var text string
			file, text = b.load(into, kustomization, patchEntry{Path: entry.Path})
			if yaml.Unmarshal([]byte(text), &all) != nil {
				all = make([]replacement, 1)
				_ = yaml.Unmarshal([]byte(text), &all[0]) // A file has a list, or one replacement.
			}
		}
		for _, r := range all {
			into.follow(r.Source.selector, file, r.Source.FieldPath)
			for _, target := range r.Targets {
				into.follow(target.Select, file, target.FieldPaths...)
			}
		}
	}
}

// transform carries out the patches and replacements of kustomize's built-in transformers.
func (b *builder) transform(into *build, kustomization, entry string) {
	file, text := b.load(into, kustomization, patchOf(entry))
	if text == "" {
		b.include(into, file)
	}
	for _, object := range objectsOf(text, "builtin") {
		var transformer struct {
			patchEntry
			JSONOp       string
			Paths        []string
			Replacements []replacement
		}
		_ = json.Unmarshal([]byte(resource.Text(object)), &transformer) // Other transformers have other keys.
		transformer.Patch = cmp.Or(transformer.Patch, transformer.JSONOp)
		b.patch(into, kustomization, transformer.patchEntry)
		for _, path := range transformer.Paths {
			b.patch(into, kustomization, patchOf(path))
		}
		b.replace(into, kustomization, transformer.Replacements)
	}
}

// change carries out a step on each Rollout that it selects. next returns nil where the step fails.
func (made *build) change(target selector, s step, next func(resource.Object) resource.Object) {
	kind, name := matcher(target.Kind), matcher(target.Name)
	if !kind("Rollout") {
		return
	}
	found := false
	for i, ro := range made.rollouts {
		if !slices.ContainsFunc(ro.names, name) && !name(nameOf(ro.object)) {
			continue
		}
		object := next(ro.object)
		if object != nil {
			ro.object = object
		}
		ro.steps = append(slices.Clip(ro.steps), step{file: s.file, text: s.text, failed: object == nil})
		made.rollouts[i], found = ro, true
	}
	if made.unread != "" && (!found || target.Name == "" || strings.ContainsAny(target.Name, "*+|")) {
		made.blind = append(made.blind, s)
	}
}

func matcher(pattern string) func(string) bool {
	compiled, err := regexp.Compile("^(?:" + cmp.Or(pattern, ".*") + ")$")
	return func(text string) bool { return err == nil && compiled.MatchString(text) }
}

var fieldPathKey = regexp.MustCompile(`\[[^\]]*\]|[^.]+`)

func (made *build) follow(target selector, file string, paths ...string) {
	for _, path := range paths {
		keys := fieldPathKey.FindAllString(path, -1)
		for _, keys := range [][]string{keys, keys[:max(0, len(keys)-1)]} {
			made.change(target, step{file: file, text: path}, func(ro resource.Object) resource.Object {
				if !leadsTo(ro, keys) {
					return nil
				}
				return ro
			})
		}
	}
}

// leadsTo reports whether a value has the keys of a field path, up to the first list.
func leadsTo(value any, keys []string) bool {
	if _, isList := value.([]any); isList || value == nil || len(keys) == 0 {
		return value != nil
	}
	return leadsTo(resource.Get(value, strings.Trim(keys[0], "[]")), keys[1:])
}

// applyOperation returns nil if the operation of a JSON patch fails.
func applyOperation(object, op resource.Object) resource.Object {
	patch, err := jsonpatch.DecodePatch(fmt.Appendf(nil, "[%s]", resource.Text(op)))
	if err != nil {
		return nil
	}
	data, err := patch.Apply([]byte(resource.Text(object)))
	if err != nil && op["op"] == "replace" { // Kustomize lets it add a key.
		return applyOperation(object, resource.Object{"op": "add", "path": op["path"], "value": op["value"]})
	}
	patched, _ := resource.Parse(data)
	return patched
}

// applyMerge returns a value with a merge patch applied, or nil if the patch deletes it.
func applyMerge(value, patch any) any {
	fields, isMap := patch.(resource.Object)
	if !isMap {
		return patch
	}
	merged := resource.Object{}
	switch fields["$patch"] {
	case "delete":
		return nil
	case "replace":
	default:
		maps.Copy(merged, resource.Map(value))
	}
	for key, field := range fields {
		if merged[key] = applyMerge(merged[key], field); merged[key] == nil || key == "$patch" {
			delete(merged, key)
		}
	}
	return merged
}
