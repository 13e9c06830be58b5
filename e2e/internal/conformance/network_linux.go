package conformance

import (
	"errors"
	"flag"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/harness"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/toolchain"
)

const ownNetworkEnv = "E2E_IN_OWN_NETWORK"

// InOwnNetwork runs a package's only test again, in a network namespace that has nothing but loopback, and
// gives that run a cluster. It is for a tool that listens on every interface.
func InOwnNetwork(t *testing.T, tool string, test func(*harness.Cluster)) {
	t.Helper()
	if os.Getenv(ownNetworkEnv) == "" {
		runAgain(t, tool)
		return
	}
	if err := raiseLoopback(); err != nil {
		toolchain.SkipUnlessCI(t, "this system gives no rights in a user namespace: %v", err)
	}
	cluster, err := harness.Start(t.Context(), os.Stderr)
	must(t, err)
	t.Cleanup(func() { must(t, cluster.Stop()) })
	test(cluster)
}

func runAgain(t *testing.T, tool string) {
	t.Helper()
	tools, err := toolchain.Find(t.Context(), os.Stderr)
	must(t, err)
	programIn(t, tools.Root, tool, tool)
	programs, err := harness.Prepare(t.Context(), tools)
	must(t, err)

	var output strings.Builder
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run="+flag.Lookup("test.run").Value.String())
	cmd.Env = append(os.Environ(), ownNetworkEnv+"=true", toolchain.PluginEnv+"="+programs.Plugin)
	cmd.Stdout, cmd.Stderr = &output, &output
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
		Pdeathsig:   syscall.SIGKILL,
	}
	runtime.LockOSThread() // Pdeathsig comes when the thread ends.
	defer runtime.UnlockOSThread()
	if err := cmd.Start(); err != nil {
		toolchain.SkipUnlessCI(t, "this system allows no user namespace: %v", err)
	}
	err = cmd.Wait()
	t.Log(output.String())
	must(t, err)
	if strings.Contains(output.String(), "--- SKIP") {
		t.SkipNow()
	}
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	request, _ := unix.NewIfreq("lo") // It fails only for a long name.
	request.SetUint16(unix.IFF_UP)
	return errors.Join(unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request), unix.Close(socket))
}
