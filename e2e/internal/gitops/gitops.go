// Package gitops has the updates that each GitOps tool must leave alone, under the rules that the command prints.
package gitops

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/harness"
)

// Repository is one file of manifests that a tool applies.
type Repository interface {
	// Push commits new manifests, and waits until the tool has applied them.
	Push(manifests string)
	// AwaitSynced has the tool look for drift, and waits until it has found or left none.
	AwaitSynced()
	// Relapses lists the objects in which the tool has found drift after it had applied a commit.
	Relapses() []string
}

// Tool is one way to apply manifests.
type Tool struct {
	// Flags make ignore-rules print the fragment for this tool.
	Flags []string
	// ServiceAnnotations are those that docs/gitops.md asks for, as the members of a YAML map.
	ServiceAnnotations string
	// ResetsALB is set for a tool that resets an ALB Ingress with every commit, whatever the rules.
	ResetsALB bool
	// Deploy applies the manifests under that fragment.
	Deploy func(t *testing.T, ns *harness.Namespace, manifests, fragment string) Repository
}

// App is the Rollout web and its objects, in a repository.
type App struct {
	Repository
	Web *harness.Rollout

	t         *testing.T
	ns        *harness.Namespace
	tool      Tool
	manifests string
	moments   func() []harness.Moment
}

// deploy waits until the Rollout is healthy. The Services get a label to change with each release, as in a chart.
func deploy(t *testing.T, ns *harness.Namespace, tool Tool, manifests string) *App {
	t.Helper()
	manifests = strings.ReplaceAll(manifests, " Service\nmetadata: {",
		" Service\nmetadata: {labels: {chart: one}, annotations: {"+tool.ServiceAnnotations+"}, ")
	file := filepath.Join(t.TempDir(), "app.yaml")
	if err := os.WriteFile(file, []byte(manifests), 0o600); err != nil {
		t.Fatal(err)
	}
	rules := ns.Lanekeeper(append([]string{"ignore-rules", "-f", file}, tool.Flags...)...)
	if rules.Code != 0 || rules.Stderr != "" {
		t.Fatalf("ignore-rules: %+v", rules)
	}
	ns.Apply(harness.GatewayYAML)
	app := &App{Web: ns.Rollout("web"), t: t, ns: ns, tool: tool, manifests: manifests}
	app.Repository = tool.Deploy(t, ns, manifests, rules.Stdout)
	app.Web.AwaitHealthy()
	app.moments = ns.Timeline()
	return app
}

// Edit pushes one commit that replaces each old text by the new one after it.
func (a *App) Edit(oldAndNew ...string) {
	a.t.Helper()
	for i := 0; i < len(oldAndNew); i += 2 {
		if !strings.Contains(a.manifests, oldAndNew[i]) {
			a.t.Fatalf("the repository has no %q", oldAndNew[i])
		}
		a.manifests = strings.ReplaceAll(a.manifests, oldAndNew[i], oldAndNew[i+1])
	}
	a.Push(a.manifests)
}

// AwaitField waits until a part of a live object has a value.
func (a *App) AwaitField(kind harness.Kind, name, path, want string) {
	a.t.Helper()
	a.ns.Await(path+" of "+kind.Kind+" "+name, func() error { return harness.Equal(a.ns.Field(kind, name, path), want) })
}

// expectLeftAlone judges all that has happened since the first sync.
func (a *App) expectLeftAlone() {
	a.t.Helper()
	if relapses := a.Relapses(); len(relapses) > 0 {
		a.t.Errorf("the tool found drift: %v", relapses)
	}
	for _, moment := range a.moments() {
		for _, service := range []string{"web-stable", "web-canary"} {
			if moment.Selector(service)["rollouts-pod-template-hash"] == "" {
				a.t.Errorf("after %s, Service %s selects every revision", moment.After, service)
			}
		}
	}
}
