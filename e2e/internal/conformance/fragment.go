package conformance

import (
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"sigs.k8s.io/yaml"
)

// merged returns a manifest with a fragment merged into it. Of several documents, the fragment is the first.
func merged(t *testing.T, fragment, manifest string) string {
	t.Helper()
	patch, err := yaml.YAMLToJSON([]byte(fragment))
	must(t, err)
	object, err := yaml.YAMLToJSON([]byte(manifest))
	must(t, err)
	object, err = jsonpatch.MergePatch(object, patch)
	must(t, err)
	return string(object)
}
