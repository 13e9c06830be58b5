package harness

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Process is a program that runs beside the cluster for one test.
type Process struct {
	t      TB
	name   string
	cmd    *exec.Cmd
	exited chan struct{}
	log    processLog
}

// Root returns the repository's top folder.
func (c *Cluster) Root() string { return c.tools.Root }

// StartProcess runs a program until the test ends, and shows its last output if the test fails.
// It inherits nothing. Beyond env it has a folder of its own, with an administrator's KUBECONFIG in the
// file kubeconfig.
func (c *Cluster) StartProcess(t TB, program string, args []string, env ...string) *Process {
	t.Helper()
	p := &Process{t: t, name: filepath.Base(program), exited: make(chan struct{})}
	id := fmt.Sprintf("process%d", c.serial.Add(1))
	home := filepath.Join(c.dir, id)
	kubeconfig := filepath.Join(home, "kubeconfig")
	must(t, errors.Join(os.Mkdir(home, 0o700), clientcmd.WriteToFile(c.adminKubeconfig(), kubeconfig)))
	script, err := c.tether.wrap(id+".sh", program)
	must(t, err)

	// Executing a script just written fails while a parallel test's fork still holds it open.
	p.cmd = exec.CommandContext(context.Background(), "/bin/sh", append([]string{script}, args...)...)
	p.cmd.Dir, p.cmd.Stdout, p.cmd.Stderr = home, &p.log, &p.log
	p.cmd.Env = append([]string{"HOME=" + home, "TMPDIR=" + home, "KUBECONFIG=" + kubeconfig}, env...)
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	must(t, p.cmd.Start())
	go func() {
		fmt.Fprintln(&p.log, "harness: the process has ended:", p.cmd.Wait())
		close(p.exited)
	}()
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("--- %s\n%s", p.name, lastLines(p.log.lines(), reportLines))
		}
		_ = syscall.Kill(-p.cmd.Process.Pid, syscall.SIGKILL) // It fails only if they have ended already.
		<-p.exited
	})
	return p
}

func (c *Cluster) adminKubeconfig() clientcmdapi.Config {
	return clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{"harness": {Server: c.Config.Host,
			CertificateAuthorityData: c.Config.CAData}},
		AuthInfos: map[string]*clientcmdapi.AuthInfo{"harness": {ClientCertificateData: c.Config.CertData,
			ClientKeyData: c.Config.KeyData}},
		Contexts:       map[string]*clientcmdapi.Context{"harness": {Cluster: "harness", AuthInfo: "harness"}},
		CurrentContext: "harness",
	}
}

// AwaitLine waits for a line of output that holds all the parts, and returns it.
func (p *Process) AwaitLine(parts ...string) string {
	p.t.Helper()
	var found []string
	must(p.t, poll(func() error {
		lines := p.log.lines()
		if found = linesWith(lines, parts...); len(found) > 0 {
			return nil
		}
		if len(linesWith(lines, "harness: the process has ended")) > 0 {
			p.t.Fatalf("%s ended before it printed %q", p.name, parts)
		}
		return fmt.Errorf("%s has not printed %q", p.name, parts)
	}))
	return found[0]
}

// Lines returns the lines of output so far that hold all the parts.
func (p *Process) Lines(parts ...string) []string { return linesWith(p.log.lines(), parts...) }

// Freeze suspends the process until the returned function is called.
func (p *Process) Freeze() (thaw func()) {
	p.t.Helper()
	must(p.t, p.cmd.Process.Signal(syscall.SIGSTOP))
	return func() { must(p.t, p.cmd.Process.Signal(syscall.SIGCONT)) }
}

// InstallIngressClassParams adds the one CRD that the real AWS Load Balancer Controller needs and its fake does not.
func (c *Cluster) InstallIngressClassParams(t TB) {
	t.Helper()
	c.installCRD(t, lbcModule, "config/crd/bases/elbv2.k8s.aws_ingressclassparams.yaml",
		Kind{Group: TargetGroupBinding.Group, Kind: "IngressClassParams"})
}

// installCRD adds a CRD from a file of a Go module, and waits until its kind is served.
func (c *Cluster) installCRD(t TB, module, file string, kind Kind) {
	t.Helper()
	ctx := context.Background()
	crds, err := c.published(ctx, module, file, "CustomResourceDefinition")
	must(t, err)
	for _, crd := range crds {
		must(t, client.IgnoreAlreadyExists(c.Client.Create(ctx, crd)))
	}
	must(t, poll(func() error {
		_, err := c.Client.RESTMapper().RESTMapping(kind.GroupKind())
		return err
	}))
}
