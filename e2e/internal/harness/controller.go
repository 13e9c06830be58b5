package harness

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"syscall"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/fakeaws"
)

// PluginName is the name under which a controller loads the plugin, unless its options give another.
const PluginName = "lanekeeper/router"

// ControllerOptions are what a controller has beyond Argo's and the plugin's defaults.
type ControllerOptions struct {
	// Flags are the controller's, and PluginArgs the plugin's.
	Flags, PluginArgs []string
	// Env holds KEY=value pairs for both. They win over the harness's own.
	Env []string
	// PluginName is the plugin's name in the controller's ConfigMap.
	PluginName string
	// PluginBinary, if set, is loaded in place of Lanekeeper.
	PluginBinary string
}

// Controller is a real Argo Rollouts controller under its stock ClusterRole and the ones that we ship.
// Its methods that start and end processes are for one goroutine.
type Controller struct {
	cluster    *Cluster
	t          TB
	instanceID string
	home       string // its own namespace, and its folder's name
	options    ControllerOptions
	log        processLog

	cmd      *exec.Cmd
	exited   chan struct{}
	firstLog int // the running process's first line
}

// StartController starts a controller with an instance ID of its own, until the test ends.
// It sees the Rollouts in the namespaces that its Namespace method makes.
//
// Argo's clean-up of ALB Ingresses ignores instance IDs: it resets the actions that another controller's
// built-in router wrote. So only the shared controller does it, unless Flags has --alb-ingress-classes=alb.
// For the same reason, the built-in ALB router is safe here only while the shared controller has not started.
func (c *Cluster) StartController(t TB, options ControllerOptions) *Controller {
	t.Helper()
	id := fmt.Sprintf("own%d", c.serial.Add(1))
	options.Flags = append([]string{"--instance-id=" + id, "--alb-ingress-classes=none"}, options.Flags...)
	ctl := &Controller{cluster: c, t: t, instanceID: id, home: id, options: options}
	t.Cleanup(ctl.Kill)
	must(t, ctl.install())
	ctl.Start()
	return ctl
}

// startSharedController has a rate limit that many tests at once do not reach, and its built-in ALB router
// verifies weights in AWS. Its plugin has no flags.
func (c *Cluster) startSharedController() (*Controller, error) {
	ctl := &Controller{cluster: c, home: "argo-rollouts", options: ControllerOptions{
		Flags: []string{"--aws-verify-target-group", "--qps=1000", "--burst=2000"},
	}}
	c.onStop(func() error { ctl.Kill(); return nil })
	if err := ctl.install(); err != nil {
		return nil, err
	}
	return ctl, ctl.start()
}

// ControllerBefore reports whether the controllers are of an earlier Argo Rollouts than one such as v1.10.
func (c *Cluster) ControllerBefore(later string) bool {
	running, err := version.ParseGeneric(c.programs.ControllerVersion)
	return err == nil && running.LessThan(version.MustParseGeneric(later)) // A build of a checkout has no version.
}

func (c *Controller) dir() string { return filepath.Join(c.cluster.dir, c.home) }

func (c *Controller) pluginName() string { return cmp.Or(c.options.PluginName, PluginName) }

func (c *Controller) install() error {
	binary := cmp.Or(c.options.PluginBinary, c.cluster.programs.Plugin)
	plugins, err := json.Marshal([]map[string]any{
		{"name": c.pluginName(), "location": "file://" + binary, "args": c.options.PluginArgs},
	})
	if err != nil {
		return err
	}
	ctx := context.Background()
	return errors.Join(
		os.Mkdir(c.dir(), 0o700),
		c.cluster.Client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: c.home}}),
		c.cluster.Client.Create(ctx, &corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{Namespace: c.home, Name: "argo-rollouts-config"},
			Data:       map[string]string{"trafficRouterPlugins": string(plugins)},
		}),
	)
}

// Start starts a killed controller again, and waits until it works.
func (c *Controller) Start() {
	c.t.Helper()
	must(c.t, c.start())
}

func (c *Controller) start() error {
	if c.cmd != nil {
		return errors.New("the controller is already running")
	}
	// Argo would listen on every interface. With an impossible port it logs an error and goes on.
	// v1.8 knows only this spelling of metricsport.
	flags := []string{"--leader-elect=false", "--metricsport=-1", "--healthzPort=-1", "--namespace=" + c.home}
	cmd := exec.CommandContext(context.Background(), c.cluster.programs.Controller,
		append(flags, c.options.Flags...)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = c.dir(), &c.log, &c.log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	// Nothing is inherited, so the developer's own cluster and AWS account are out of reach.
	cmd.Env = append([]string{
		"HOME=" + c.dir(),
		"TMPDIR=" + c.dir(),
		"KUBECONFIG=" + c.cluster.kubeconfig,
		"POD_NAMESPACE=" + c.home,
		"AWS_ENDPOINT_URL=" + c.cluster.awsURL,
		"AWS_REGION=" + fakeaws.Region,
		"AWS_ACCESS_KEY_ID=dummy",
		"AWS_SECRET_ACCESS_KEY=dummy",
		"AWS_EC2_METADATA_DISABLED=true",
	}, c.options.Env...)
	if !slices.Contains(c.options.Flags, "--aws-verify-target-group") {
		// This controller never asks about load balancers, so every such call is its plugin's.
		cmd.Env = append(cmd.Env, "AWS_SDK_UA_APP_ID="+pluginAppID)
	}
	c.firstLog = len(c.log.lines())
	if err := cmd.Start(); err != nil {
		return err
	}
	exited := make(chan struct{})
	c.cmd, c.exited = cmd, exited
	go func() {
		fmt.Fprintln(&c.log, "harness: the controller has ended:", cmd.Wait())
		close(exited)
	}()

	var ended bool
	err := poll(func() error {
		lines := c.log.lines()[c.firstLog:]
		ended = len(linesWith(lines, "harness: the controller has ended")) > 0
		if !ended && len(linesWith(lines, "Started rollout workers")) == 0 {
			return errors.New("no workers yet")
		}
		return nil
	})
	if ended || err != nil {
		return fmt.Errorf("the controller did not start:\n%s", lastLines(c.log.lines(), 30))
	}
	return nil
}

// checkShared fails, with the last lines of its log, if this is the shared controller and it has crashed.
// Nothing starts it again, so every test that is left would otherwise use up its patience.
func (c *Controller) checkShared() error {
	if c.instanceID != "" {
		return nil
	}
	select {
	case <-c.exited:
		return fmt.Errorf("the shared controller has ended:\n%s", lastLines(c.log.lines(), reportLines))
	default:
		return nil
	}
}

// Kill ends the controller and its plugin at once, as the loss of their pod would.
func (c *Controller) Kill() {
	if c.cmd == nil {
		return
	}
	_ = syscall.Kill(-c.cmd.Process.Pid, syscall.SIGKILL) // It fails only if they have ended already.
	<-c.exited
	c.cmd = nil
}

// Restart kills the controller and starts it again.
func (c *Controller) Restart() {
	c.t.Helper()
	c.Kill()
	c.Start()
}

var pluginStarted = regexp.MustCompile(`plugin started: .* pid=(\d+)`)

// PluginPID returns the process ID of the running plugin. The controller starts it for the first Rollout that names it.
func (c *Controller) PluginPID() int {
	c.t.Helper()
	for _, line := range slices.Backward(c.log.lines()[c.firstLog:]) {
		if match := pluginStarted.FindStringSubmatch(line); match != nil && c.cmd != nil {
			pid, _ := strconv.Atoi(match[1])
			if group, err := syscall.Getpgid(pid); err == nil && group == c.cmd.Process.Pid {
				return pid
			}
		}
	}
	c.t.Fatalf("the controller has no running plugin")
	return 0
}

// KillPlugin ends the plugin alone. The controller starts a new one when it next needs it.
func (c *Controller) KillPlugin() {
	c.t.Helper()
	seen := len(c.log.lines())
	must(c.t, syscall.Kill(c.PluginPID(), syscall.SIGKILL))
	must(c.t, poll(func() error {
		if len(linesWith(c.log.lines()[seen:], "plugin process exited")) == 0 {
			return errors.New("the controller has not noticed that its plugin ended")
		}
		return nil
	}))
}

// Freeze suspends the controller alone until the returned function is called. Its plugin goes on.
func (c *Controller) Freeze() (thaw func()) {
	c.t.Helper()
	return c.freeze(c.cmd.Process.Pid)
}

// FreezePlugin suspends the plugin alone until the returned function is called.
func (c *Controller) FreezePlugin() (thaw func()) {
	c.t.Helper()
	return c.freeze(c.PluginPID())
}

func (c *Controller) freeze(pid int) (thaw func()) {
	c.t.Helper()
	must(c.t, syscall.Kill(pid, syscall.SIGSTOP))
	return func() { must(c.t, syscall.Kill(pid, syscall.SIGCONT)) }
}

// Log returns the lines of the controller's log, the plugin's included, that hold all the parts.
func (c *Controller) Log(parts ...string) []string { return linesWith(c.log.lines(), parts...) }
