package conformance

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/harness"
)

// ArgoCD is Argo CD's application controller and repo server, with Redis.
type ArgoCD struct{ home *harness.Namespace }

// StartArgoCD starts it for a whole cluster, until the test ends. Its controller
// serves metrics on every interface, so call this only within InOwnNetwork.
func StartArgoCD(t *testing.T, cluster *harness.Cluster) *ArgoCD {
	t.Helper()
	argocd := program(t, cluster, "argocd", "argocd")
	cluster.InstallArgoCDKinds(t)
	home := cluster.Namespace(t)
	access, err := json.Marshal(map[string]map[string][]byte{"tlsClientConfig": {
		"caData": cluster.Config.CAData, "certData": cluster.Config.CertData, "keyData": cluster.Config.KeyData,
	}})
	must(t, err)
	home.Apply(fmt.Sprintf(argoCDSettings, cluster.Config.Host, access))

	redisPort, repoPort := strconv.Itoa(FreePort(t)), strconv.Itoa(FreePort(t))
	redis := cluster.StartProcess(t, program(t, cluster, "argocd", "redis-server"),
		[]string{"--bind", "127.0.0.1", "--port", redisPort, "--save", ""})
	redis.AwaitLine("Ready to accept connections")
	cluster.StartProcess(t, argocd, []string{
		"--address=127.0.0.1", "--port=" + repoPort, "--metrics-address=127.0.0.1", "--metrics-port=0",
		"--redis=127.0.0.1:" + redisPort, "--disable-tls",
	}, "ARGOCD_BINARY_NAME=argocd-repo-server", "ARGOCD_GPG_ENABLED=false", "ARGOCD_ASK_PASS_SOCK=askpass.sock",
		"ARGOCD_PLUGINSOCKFILEPATH=.", "PATH="+os.Getenv("PATH")).AwaitLine("is listening on")
	cluster.StartProcess(t, argocd, []string{
		"--namespace=" + home.Name, "--repo-server=127.0.0.1:" + repoPort, "--repo-server-plaintext",
		"--redis=127.0.0.1:" + redisPort, "--metrics-port=0",
		"--self-heal-backoff-timeout-seconds=0", // By default, self-heals in a row soon come minutes apart.
	}, "ARGOCD_BINARY_NAME=argocd-application-controller")
	return &ArgoCD{home: home}
}

const argoCDSettings = `
apiVersion: v1
kind: ConfigMap
metadata: {name: argocd-cm, labels: {app.kubernetes.io/part-of: argocd}}
data: {cluster.inClusterEnabled: "false"}
---
apiVersion: v1
kind: Secret
metadata: {name: argocd-secret, labels: {app.kubernetes.io/part-of: argocd}}
stringData: {server.secretkey: unused}
---
apiVersion: v1
kind: Secret
metadata: {name: cluster, labels: {argocd.argoproj.io/secret-type: cluster}}
stringData: {name: harness, server: %q, config: %q}
---
apiVersion: argoproj.io/v1alpha1
kind: AppProject
metadata: {name: default}
spec: {sourceRepos: ["*"], destinations: [{server: "*", namespace: "*"}]}
`

// Application syncs a Git repository of one file to a namespace, with selfHeal and prune.
type Application struct {
	file     string
	t        *testing.T
	home     *harness.Namespace
	name     string
	revision string
	history  func() []string
}

// Deploy commits the manifests, makes an Application from a fragment of one, and waits until that is synced.
func (a *ArgoCD) Deploy(t *testing.T, ns *harness.Namespace, manifests, fragment string) *Application {
	t.Helper()
	app := &Application{file: filepath.Join(t.TempDir(), "app.yaml"), t: t, home: a.home.For(t), name: ns.Name}
	app.git("init", "--initial-branch=main")
	app.commit(manifests)
	app.home.Apply(merged(app.t, fragment, fmt.Sprintf(`
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: %[1]s}
spec:
  project: default
  source: {repoURL: "file://%[2]s", targetRevision: main, path: .}
  destination: {name: harness, namespace: %[1]s}
  syncPolicy: {automated: {selfHeal: true, prune: true}}`, app.name, filepath.Dir(app.file))))
	app.history = app.home.History(harness.Application, app.name)
	app.t.Cleanup(func() {
		if app.t.Failed() {
			app.t.Logf("--- the Application's status\n%s", app.field("{.status}"))
		}
	})
	app.AwaitSynced()
	return app
}

// Push commits new manifests, and waits until they are synced.
func (app *Application) Push(manifests string) {
	app.t.Helper()
	app.commit(manifests)
	app.AwaitSynced()
}

// Commit is Push without the wait.
func (app *Application) Commit(manifests string) {
	app.t.Helper()
	app.commit(manifests)
	app.refresh()
}

// AwaitSynced has Argo CD compare Git with the cluster again, as a webhook does, and waits until they agree.
func (app *Application) AwaitSynced() {
	app.t.Helper()
	app.refresh()
	app.home.Await("the Application to be synced", func() error {
		const pending = `{.metadata.annotations.argocd\.argoproj\.io/refresh}{.operation}`
		return harness.Equal(app.field(pending+"{.status.sync.status} {.status.sync.revision}"), "Synced "+app.revision)
	})
}

// Relapses lists the objects that were ever out of sync with a commit after that commit had been synced.
func (app *Application) Relapses() (objects []string) {
	app.t.Helper()
	synced := map[string]bool{}
	for _, version := range app.history() {
		var stored struct {
			Status struct {
				Sync      struct{ Status, Revision string }
				Resources []struct{ Kind, Name, Status string }
			}
		}
		must(app.t, json.Unmarshal([]byte(version), &stored))
		sync := stored.Status.Sync
		for _, object := range stored.Status.Resources {
			if synced[sync.Revision] && object.Status != "Synced" {
				objects = append(objects, fmt.Sprintf("%s %s was %q", object.Kind, object.Name, object.Status))
			}
		}
		synced[sync.Revision] = synced[sync.Revision] || sync.Status == "Synced"
	}
	return objects
}

func (app *Application) refresh() {
	app.t.Helper()
	app.home.Patch(harness.Application, app.name, "metadata: {annotations: {argocd.argoproj.io/refresh: normal}}")
}

func (app *Application) field(path string) string {
	app.t.Helper()
	return app.home.Field(harness.Application, app.name, path)
}

func (app *Application) commit(manifests string) {
	app.t.Helper()
	must(app.t, os.WriteFile(app.file, []byte(manifests), 0o600))
	app.git("add", ".")
	app.git("-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "--message=Edit")
	app.revision = app.git("rev-parse", "HEAD")
}

func (app *Application) git(args ...string) string {
	app.t.Helper()
	cmd := exec.CommandContext(app.t.Context(), "git", args...)
	cmd.Dir, cmd.Env = filepath.Dir(app.file), []string{"GIT_CONFIG_NOSYSTEM=1"}
	output, err := cmd.CombinedOutput()
	if err != nil {
		app.t.Fatalf("%s: %v\n%s", cmd, err, output)
	}
	return strings.TrimSpace(string(output))
}
