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
	"sync/atomic"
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

var portsTried atomic.Int32

// FreePort is for programs that cannot choose a port and tell it. It gives no port twice, and keeps below the
// range from which the system chooses, since another listener could get such a one before the program starts.
func FreePort(t *testing.T) int {
	t.Helper()
	const first, count = 20_000, 10_000
	for range count {
		port := first + (100*os.Getpid()+int(portsTried.Add(1)))%count
		if listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", loopback(port)); err == nil {
			must(t, listener.Close())
			return port
		}
	}
	t.Fatal("no port is free")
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
