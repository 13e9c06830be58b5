package manifest

import (
	"path/filepath"
	"slices"
)

// KustomizationNames are the names of the file that kustomize looks for in a directory.
var KustomizationNames = []string{"kustomization.yaml", "kustomization.yml", "Kustomization"}

// IsKustomization reports whether a file has one of the names that kustomize looks for.
func IsKustomization(path string) bool {
	return slices.Contains(KustomizationNames, filepath.Base(path))
}
