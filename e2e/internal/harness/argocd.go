package harness

import (
	"context"
	"errors"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/toolchain"
)

// argoCDModule has the CRDs of the version that the Makefile installs. go.mod cannot list it.
const argoCDModule = "github.com/argoproj/argo-cd/v3@v3.4.3"

// Application is Argo CD's kind.
var Application = Kind{Group: "argoproj.io", Version: "v1alpha1", Kind: "Application"}

// Prepare builds and downloads all that Start and InstallArgoCDKinds need, so that they work without a network.
func Prepare(ctx context.Context, tools *toolchain.Toolchain) (toolchain.Programs, error) {
	programs, err := tools.Build(ctx)
	for _, module := range []string{argoModule, istioModule, lbcModule, currentGatewayAPI.module(), argoCDModule} {
		_, downloadErr := tools.ModuleDir(ctx, module)
		err = errors.Join(err, downloadErr)
	}
	return programs, err
}

// InstallArgoCDKinds adds the CRDs of Application and AppProject.
func (c *Cluster) InstallArgoCDKinds(t TB) {
	t.Helper()
	c.installCRD(t, argoCDModule, "manifests/crds/application-crd.yaml", Application)
	c.installCRD(t, argoCDModule, "manifests/crds/appproject-crd.yaml", Kind{Group: Application.Group, Kind: "AppProject"})
}
