package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/gitops"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/harness"
)

// The real helm stands in for Flux's helm-controller, which passes the same settings to Helm's library.
func TestHelmUpgradesAsTheHelmReleaseAsksResetOnlyAnALBIngress(t *testing.T) {
	helm, ns := tool(t, "helm"), parallel(t)
	app := gitops.OnFourRouters(t, ns, gitops.Tool{
		Flags: []string{"--for=flux"}, ResetsALB: true,
		Deploy: func(t *testing.T, ns *harness.Namespace, manifests, fragments string) gitops.Repository {
			var fragment struct {
				Spec struct {
					Install struct{ ServerSideApply *bool }
					Upgrade struct{ ServerSideApply string }
				}
			}
			_, second, _ := strings.Cut(fragments, "\n---\n")
			if err := yaml.Unmarshal([]byte(second), &fragment); err != nil {
				t.Fatal(err)
			}
			release := &helmRelease{t: t, ns: ns, helm: helm, chart: t.TempDir()}
			release.write("Chart.yaml", "{apiVersion: v2, name: web, version: 1.0.0}")
			install := fragment.Spec.Install.ServerSideApply
			release.run("install", manifests, install == nil || *install)
			release.upgradesServerSide = fragment.Spec.Upgrade.ServerSideApply != "disabled"
			return release
		},
	})
	app.UpdateAndPromote()
	app.Release("web:v2", "web:v3")
	app.EditRoutes()
	app.AwaitEditedRoutes()
	app.Abort()
}

// helmRelease upgrades a chart for each commit. Helm itself looks for no drift.
type helmRelease struct {
	t                  *testing.T
	ns                 *harness.Namespace
	helm, chart        string
	upgradesServerSide bool
}

func (r *helmRelease) Push(manifests string) { r.run("upgrade", manifests, r.upgradesServerSide) }
func (r *helmRelease) AwaitSynced()          {}
func (r *helmRelease) Relapses() []string    { return nil }

func (r *helmRelease) run(verb, manifests string, serverSide bool) {
	r.t.Helper()
	r.write("templates/app.yaml", manifests)
	script := fmt.Sprintf("helm %s web %q --server-side=%[3]t --force-conflicts=%[3]t", verb, r.chart, serverSide)
	if out := r.ns.Shell(script, r.helm); out.Code != 0 {
		r.t.Fatalf("%s: %+v", script, out)
	}
}

func (r *helmRelease) write(file, text string) {
	r.t.Helper()
	path := filepath.Join(r.chart, file)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
		r.t.Fatal(err)
	}
}
