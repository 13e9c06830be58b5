package conformance

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/harness"
)

// Flux is the real kustomize-controller. This package stands in for source-controller: it
// serves each commit as an archive on loopback, and names that in a GitRepository's status.
type Flux struct {
	controller  *harness.Process
	folder, url string
}

// StartFlux starts it for a whole cluster, until the test ends.
func StartFlux(t *testing.T, cluster *harness.Cluster) *Flux {
	t.Helper()
	path := program(t, cluster, "flux", "kustomize-controller")
	cluster.InstallFluxKinds(t)
	folder := t.TempDir()
	server := httptest.NewServer(http.FileServer(http.Dir(folder)))
	t.Cleanup(server.Close)
	// The AWS SDK is linked in for decryption, which no test asks for.
	controller := cluster.StartProcess(t, path, []string{"--metrics-addr=0", "--health-addr=0"},
		"AWS_EC2_METADATA_DISABLED=true", "AWS_ACCESS_KEY_ID=unused", "AWS_SECRET_ACCESS_KEY=unused",
		"AWS_ENDPOINT_URL="+server.URL)
	controller.AwaitLine("Starting workers")
	return &Flux{controller: controller, folder: folder, url: server.URL}
}

// Kustomization applies a repository of one file to a namespace, with prune.
type Kustomization struct {
	t                 *testing.T
	flux              *Flux
	ns                *harness.Namespace
	commits, requests int
}

// Deploy commits the manifests, makes a Kustomization from a fragment of one, and waits until they are applied.
func (f *Flux) Deploy(t *testing.T, ns *harness.Namespace, manifests, fragment string) *Kustomization {
	t.Helper()
	ns.Apply(fmt.Sprintf(`
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata: {name: app}
spec: {url: %q, interval: 1h}`, f.url), merged(t, fragment, fmt.Sprintf(`
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: app}
spec:
  sourceRef: {kind: GitRepository, name: app}
  targetNamespace: %s
  prune: true
  interval: 1h
  retryInterval: 1s`, ns.Name)))
	k := &Kustomization{t: t, flux: f, ns: ns}
	k.Push(manifests)
	return k
}

// Push commits new manifests, and waits until they are applied.
func (k *Kustomization) Push(manifests string) {
	k.t.Helper()
	k.commits++
	file, data := fmt.Sprintf("%s-%d.tar.gz", k.ns.Name, k.commits), archive(k.t, manifests)
	must(k.t, os.WriteFile(filepath.Join(k.flux.folder, file), data, 0o600))
	k.ns.PatchStatus(harness.GitRepository, "app", fmt.Sprintf(`
status:
  artifact: {path: %[1]q, url: "%[2]s/%[1]s", revision: "%[3]d", digest: "sha256:%[4]x", lastUpdateTime: %[5]q}`,
		file, k.flux.url, k.commits, sha256.Sum256(data), "2026-01-02T03:04:05Z"))
	k.awaitReady("{.status.lastAppliedRevision}", k.commits)
}

// AwaitSynced has Flux correct drift now, as it does at each interval, and waits until it has.
func (k *Kustomization) AwaitSynced() {
	k.t.Helper()
	k.requests++
	k.ns.Patch(harness.Kustomization, "app",
		fmt.Sprintf(`metadata: {annotations: {reconcile.fluxcd.io/requestedAt: "%d"}}`, k.requests))
	k.awaitReady("{.status.lastHandledReconcileAt}", k.requests)
}

func (k *Kustomization) awaitReady(counter string, want int) {
	k.t.Helper()
	k.ns.Await("the Kustomization to be ready", func() error {
		got := k.ns.Field(harness.Kustomization, "app", counter+` {.status.conditions[?(@.type=="Ready")].reason}`)
		return harness.Equal(got, strconv.Itoa(want)+" ReconciliationSucceeded")
	})
}

// Relapses lists the objects that Flux wrote for a commit that it had applied before. It leaves out Rollouts:
// their controller adds empty fields to an experiment step, and a JSON pointer cannot name just those.
func (k *Kustomization) Relapses() (objects []string) {
	k.t.Helper()
	applied := map[string]bool{}
	for _, line := range k.flux.controller.Lines("server-side apply completed", strconv.Quote(k.ns.Name)) {
		var entry struct {
			Revision string
			Output   map[string]string
		}
		must(k.t, json.Unmarshal([]byte(line), &entry))
		for object, action := range entry.Output {
			if applied[entry.Revision] && action != "unchanged" && !strings.HasPrefix(object, "Rollout/") {
				objects = append(objects, object+" was "+action)
			}
		}
		applied[entry.Revision] = true
	}
	if len(applied) != k.commits {
		k.t.Errorf("Flux's log shows %d of %d commits", len(applied), k.commits)
	}
	return objects
}

func archive(t *testing.T, manifests string) []byte {
	t.Helper()
	var data bytes.Buffer
	compressed := gzip.NewWriter(&data)
	files := tar.NewWriter(compressed)
	must(t, files.WriteHeader(&tar.Header{Name: "app.yaml", Mode: 0o600, Size: int64(len(manifests))}))
	_, err := files.Write([]byte(manifests))
	must(t, errors.Join(err, files.Close(), compressed.Close()))
	return data.Bytes()
}
