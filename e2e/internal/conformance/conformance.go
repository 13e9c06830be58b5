// Package conformance runs other projects' programs on what the plugin writes: Traefik, Argo CD, Flux,
// and the AWS Load Balancer Controller against moto. `make conformance-tools` installs them, except
// for Flux, which `make test-flux` builds.
//
// Argo CD and Flux serve a whole cluster. Each test starts the others itself, and they watch only its namespace.
package conformance

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"testing"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/harness"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/toolchain"
)

// program returns the path of an installed tool's program, or ends the test.
func program(t *testing.T, cluster *harness.Cluster, tool, name string) string {
	t.Helper()
	return programIn(t, cluster.Root(), tool, name)
}

func programIn(t *testing.T, root, tool, name string) string {
	t.Helper()
	path := filepath.Join(root, toolchain.ConformanceTools, tool, "bin", name)
	if _, err := os.Stat(path); err != nil {
		toolchain.SkipUnlessCI(t, "%s is not installed (%v); run `make conformance-tools`, or for Flux `make test-flux`",
			tool, err)
	}
	return path
}

// freePort is for programs that cannot choose a port and tell it.
func freePort(t *testing.T) int {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	return port(listener)
}

func port(listener net.Listener) int {
	if address, ok := listener.Addr().(*net.TCPAddr); ok {
		return address.Port
	}
	return 0
}

func ingressClassYAML(name, controller string) string {
	return fmt.Sprintf(`
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata: {name: %s}
spec: {controller: %s}`, name, controller)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
