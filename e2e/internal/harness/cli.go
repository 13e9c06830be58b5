package harness

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// Output is how a command ended.
type Output struct {
	Stdout, Stderr string
	Code           int
}

// Lanekeeper runs the built binary as an administrator whose context is this
// namespace, and ends the test if it tries to store anything.
func (ns *Namespace) Lanekeeper(args ...string) Output {
	ns.t.Helper()
	target, err := url.Parse(ns.cluster.Config.Host)
	must(ns.t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport, err = rest.TransportFor(ns.cluster.Config)
	must(ns.t, err)
	writes := make(chan string, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet || strings.HasSuffix(r.URL.Path, "/subjectaccessreviews") {
			proxy.ServeHTTP(w, r)
			return
		}
		w.WriteHeader(http.StatusMethodNotAllowed)
		select {
		case writes <- r.Method + " " + r.URL.Path:
		default:
		}
	}))
	defer server.Close()

	out := ns.run(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"harness": {Server: server.URL}},
		Contexts:       map[string]*clientcmdapi.Context{"harness": {Cluster: "harness"}},
		CurrentContext: "harness",
	}, args)
	if len(writes) > 0 {
		ns.t.Fatalf("lanekeeper %s tried to write: %s", args[0], <-writes)
	}
	return out
}

// Binary is the path of the built binary.
func (c *Cluster) Binary() string { return c.programs.Plugin }

// Operate is Lanekeeper for a command that may write.
func (ns *Namespace) Operate(args ...string) Output {
	ns.t.Helper()
	return ns.run(ns.cluster.adminKubeconfig(), args)
}

// StartLanekeeper runs a command in this namespace as an administrator, until the test ends.
func (ns *Namespace) StartLanekeeper(args ...string) Guard {
	ns.t.Helper()
	return Guard{ns.cluster.StartProcess(ns.t, ns.cluster.programs.Plugin, append(args, "-n", ns.Name))}
}

// Shell runs a script at the top of the repository, as an administrator whose context is this namespace.
// PATH has the built binary as lanekeeper, and the programs.
func (ns *Namespace) Shell(script string, programs ...string) Output {
	ns.t.Helper()
	home := filepath.Join(ns.cluster.dir, fmt.Sprintf("shell%d", ns.cluster.serial.Add(1)))
	must(ns.t, os.Mkdir(home, 0o700))
	must(ns.t, os.Symlink(ns.cluster.programs.Plugin, filepath.Join(home, "lanekeeper")))
	for _, program := range programs {
		must(ns.t, os.Symlink(program, filepath.Join(home, filepath.Base(program))))
	}
	cmd := exec.CommandContext(ns.ctx, "bash", "-eo", "pipefail", "-c", script)
	cmd.Dir, cmd.Env = ns.cluster.Root(), []string{"HOME=" + home, "PATH=" + home + ":" + os.Getenv("PATH")}
	return ns.runAs(ns.cluster.adminKubeconfig(), cmd)
}

func (ns *Namespace) run(config clientcmdapi.Config, args []string) Output {
	ns.t.Helper()
	return ns.runAs(config, exec.CommandContext(ns.ctx, ns.cluster.programs.Plugin, args...))
}

func (ns *Namespace) runAs(config clientcmdapi.Config, cmd *exec.Cmd) Output {
	ns.t.Helper()
	config.Contexts[config.CurrentContext].Namespace = ns.Name
	kubeconfig := filepath.Join(ns.cluster.dir, fmt.Sprintf("kubeconfig%d", ns.cluster.serial.Add(1)))
	must(ns.t, clientcmd.WriteToFile(config, kubeconfig))
	var stdout, stderr bytes.Buffer
	cmd.Env, cmd.Stdout, cmd.Stderr = append(cmd.Env, "KUBECONFIG="+kubeconfig), &stdout, &stderr
	err := cmd.Run()
	if !errors.As(err, new(*exec.ExitError)) {
		must(ns.t, err)
	}
	return Output{Stdout: stdout.String(), Stderr: stderr.String(), Code: cmd.ProcessState.ExitCode()}
}
