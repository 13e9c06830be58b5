package conformance

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"k8s.io/client-go/util/cert"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/harness"
)

// LBCClass is the IngressClass of the real load balancer controller. The harness's fake takes the class alb.
const LBCClass = "real-alb"

// StartLBC starts the AWS Load Balancer Controller for one namespace, against moto, until the test ends.
func StartLBC(t *testing.T, cluster *harness.Cluster, ns *harness.Namespace, moto *Moto) *harness.Process {
	t.Helper()
	path := program(t, cluster, "lbc", "aws-load-balancer-controller")
	cluster.InstallIngressClassParams(t)
	ns.Apply(ingressClassYAML(LBCClass, "ingress.k8s.aws/alb"))

	// The webhook is unused, but cannot be turned off or kept to loopback.
	// So it asks for a client certificate from an authority whose key is thrown away.
	certs := t.TempDir()
	certificate, key, err := cert.GenerateSelfSignedCertKey("localhost", nil, nil)
	must(t, err)
	authority, _, err := cert.GenerateSelfSignedCertKey("nobody", nil, nil)
	must(t, errors.Join(err,
		os.WriteFile(filepath.Join(certs, "tls.crt"), certificate, 0o600),
		os.WriteFile(filepath.Join(certs, "tls.key"), key, 0o600),
		os.WriteFile(filepath.Join(certs, "ca.crt"), authority, 0o600)))

	process := cluster.StartProcess(t, path, []string{
		"--kubeconfig=kubeconfig",
		"--watch-namespace=" + ns.Name,
		"--ingress-class=" + LBCClass,
		"--cluster-name=harness",
		"--aws-region=" + region,
		"--aws-vpc-id=" + moto.vpc,
		"--aws-max-retries=1",
		"--default-target-type=ip",
		"--enable-leader-election=false",
		"--enable-shield=false",
		"--enable-waf=false",
		"--enable-wafv2=false",
		"--metrics-bind-addr=0",
		"--health-probe-bind-addr=0",
		fmt.Sprintf("--webhook-bind-port=%d", FreePort(t)),
		"--webhook-cert-dir=" + certs,
		"--kube-ca-pem-filepath=" + filepath.Join(certs, "ca.crt"),
	}, moto.Env()...)
	process.AwaitLine("Starting workers", `"controller":"ingress"`)
	return process
}
