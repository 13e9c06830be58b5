package harness

// These modules have the CRDs of the kustomize-controller that the Makefile builds. go.mod cannot list them.
const (
	kustomizeControllerModule = "github.com/fluxcd/kustomize-controller@v1.9.6"
	sourceControllerModule    = "github.com/fluxcd/source-controller@v1.9.0"
)

// Flux's kinds.
var (
	Kustomization = Kind{Group: "kustomize.toolkit.fluxcd.io", Version: "v1", Kind: "Kustomization"}
	GitRepository = Kind{Group: "source.toolkit.fluxcd.io", Version: "v1", Kind: "GitRepository"}
)

// InstallFluxKinds adds the CRDs that kustomize-controller watches.
func (c *Cluster) InstallFluxKinds(t TB) {
	t.Helper()
	const folder = "config/crd/bases/"
	c.installCRD(t, kustomizeControllerModule, folder+Kustomization.Group+"_kustomizations.yaml", Kustomization)
	for kind, plural := range map[string]string{
		"GitRepository": "gitrepositories", "OCIRepository": "ocirepositories", "Bucket": "buckets",
	} {
		c.installCRD(t, sourceControllerModule, folder+GitRepository.Group+"_"+plural+".yaml",
			Kind{Group: GitRepository.Group, Kind: kind})
	}
}
