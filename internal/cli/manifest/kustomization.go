package manifest

import (
	"bytes"
	"path/filepath"
	"regexp"
	"slices"

	"sigs.k8s.io/yaml"
)

// IsKustomization reports whether a file has one of the names that kustomize looks for.
func IsKustomization(path string) bool {
	return slices.Contains([]string{"kustomization.yaml", "kustomization.yml", "Kustomization"}, filepath.Base(path))
}

// jsonPatches finds the first path into trafficRouting, in a kustomization or in a file of operations.
func (t Text) jsonPatches() []*FileError {
	before, _, found := bytes.Cut(t.UTF8, []byte("/spec/strategy/canary/trafficRouting"))
	if !found || !patchOperation.Match(t.UTF8) {
		return nil
	}
	return []*FileError{errorAt(t.Name, lineAt(t.UTF8, len(before)), "it is a JSON patch of the routing")}
}

var patchOperation = regexp.MustCompile(`(?m)^[^#\n]*\bop"?: *"?(add|remove|replace|move|copy)\b`)

// patchFiles lists the files that a kustomization applies as patches.
func (t Text) patchFiles() []string {
	var kustomization struct {
		Patches               []struct{ Path string }
		PatchesStrategicMerge []string
	}
	if !IsKustomization(t.Name) || len(t.UTF8) > smallFile || yaml.Unmarshal(t.UTF8, &kustomization) != nil {
		return nil
	}
	files := kustomization.PatchesStrategicMerge
	for _, patch := range kustomization.Patches {
		files = append(files, patch.Path)
	}
	for i, file := range files {
		files[i] = filepath.Join(filepath.Dir(t.Name), file)
	}
	return files
}
