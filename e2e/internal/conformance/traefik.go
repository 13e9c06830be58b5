package conformance

import (
	"fmt"
	"slices"
	"testing"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/harness"
)

// GatewayName is the name of the Gateway that StartGateway makes.
const GatewayName = "public"

// Traefik is a proxy on loopback for one namespace, whose pods answer requests while it runs.
type Traefik struct {
	t      *testing.T
	ns     *harness.Namespace
	client *client
}

// ports are Traefik's entry points. HTTP and gRPC share the first.
type ports struct{ http, tcp, tls int }

// StartTraefik serves the namespace's Ingresses of class nginx by their annotations, until the test ends.
// It writes their status, as with the provider's publishService.
func StartTraefik(t *testing.T, cluster *harness.Cluster, ns *harness.Namespace) *Traefik {
	t.Helper()
	ns.Apply(ingressClassYAML("nginx", "k8s.io/ingress-nginx"))
	return startTraefik(t, cluster, ns, ports{http: FreePort(t)},
		"--providers.kubernetesingressnginx.watchnamespace="+ns.Name,
		"--providers.kubernetesingressnginx.publishstatusaddress=127.0.0.1")
}

// StartGateway makes a Gateway with the listeners http, tcp and tls, and serves its routes until the test ends.
// It returns once Traefik has accepted the Gateway.
func StartGateway(t *testing.T, cluster *harness.Cluster, ns *harness.Namespace) *Traefik {
	t.Helper()
	at := ports{http: FreePort(t), tcp: FreePort(t), tls: FreePort(t)}
	// Each Traefik has a class of its own, so that no two write one status.
	ns.Apply(fmt.Sprintf(`
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: %[1]s, labels: {test: %[1]s}}
spec: {controllerName: traefik.io/gateway-controller}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: %[2]s}
spec:
  gatewayClassName: %[1]s
  listeners:
  - {name: http, protocol: HTTP, port: %[3]d}
  - {name: tcp, protocol: TCP, port: %[4]d}
  - {name: tls, protocol: TLS, port: %[5]d, tls: {mode: Passthrough}}`, ns.Name, GatewayName, at.http, at.tcp, at.tls))
	traefik := startTraefik(t, cluster, ns, at,
		"--entrypoints.tcp.address="+loopback(at.tcp),
		"--entrypoints.tls.address="+loopback(at.tls),
		"--providers.kubernetesgateway.namespaces="+ns.Name,
		"--providers.kubernetesgateway.labelselector=test="+ns.Name,
		"--providers.kubernetesgateway.experimentalchannel") // This version needs it for TCPRoute.
	ns.Await("Traefik to accept the Gateway", func() error {
		accepted := ns.Field(harness.Gateway, GatewayName, `{.status.conditions[?(@.type=="Accepted")].status}`)
		return harness.Equal(accepted, "True")
	})
	return traefik
}

// StartTraefikForCRDs serves the namespace's IngressRoutes, and its Ingresses without a class, until the test ends.
func StartTraefikForCRDs(t *testing.T, cluster *harness.Cluster, ns *harness.Namespace) *Traefik {
	t.Helper()
	cluster.InstallTraefikCRDs(t)
	return startTraefik(t, cluster, ns, ports{http: FreePort(t)},
		"--providers.kubernetescrd.namespaces="+ns.Name, "--providers.kubernetesingress.namespaces="+ns.Name)
}

func startTraefik(t *testing.T, cluster *harness.Cluster, ns *harness.Namespace, at ports, flags ...string) *Traefik {
	t.Helper()
	path := program(t, cluster, "traefik", "traefik")
	ns.ServePods()
	cluster.StartProcess(t, path, slices.Concat(flags, []string{
		"--global.checknewversion=false",
		"--global.sendanonymoususage=false",
		"--log.nocolor",
		"--entrypoints.web.address=" + loopback(at.http),
	}))
	return &Traefik{t: t, ns: ns, client: newClient(t, at)}
}

// For returns the same Traefik for a subtest, which its failures then end.
func (tr *Traefik) For(t *testing.T) *Traefik {
	t.Helper()
	return &Traefik{t: t, ns: tr.ns.For(t), client: tr.client}
}

// AwaitAnswers waits until a run of requests is answered by the Services in exactly these numbers.
// Traefik takes turns and draws no lots, so a run as long as the weights' sum shows the weights.
func (tr *Traefik) AwaitAnswers(request Request, want harness.Split) {
	tr.t.Helper()
	tr.ns.Await(fmt.Sprintf("Traefik's answers to %+v", request), func() error { return tr.CheckAnswers(request, want) })
}

// CheckAnswers is one try of AwaitAnswers.
func (tr *Traefik) CheckAnswers(request Request, want harness.Split) error {
	got := harness.Split{}
	for range total(want) {
		answer, err := tr.Send(request)
		if err != nil {
			return err
		}
		got[answer.Service]++
	}
	return harness.Equal(got, want)
}

func total(split harness.Split) (sum int) {
	for _, count := range split {
		sum += count
	}
	return sum
}

func loopback(port int) string { return fmt.Sprintf("127.0.0.1:%d", port) }
