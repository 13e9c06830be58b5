package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/spf13/pflag"
	"k8s.io/klog/v2"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/bluegreen"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/config"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/kube"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/logging"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/metrics"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/version"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/plugin"
)

const (
	defaultFieldManager = "lanekeeper"
	defaultQPS          = 100
	defaultBurst        = 200
)

// pluginGCPercent trades a little time for memory, since the plugin counts against the controller's limit.
const pluginGCPercent = 50

// serveSettings are the plugin's flags.
type serveSettings struct {
	client          kube.Options
	aws             awsFlags
	refreshInterval time.Duration
	callTimeout     time.Duration
	holdLimit       time.Duration
	metricsAddress  string
	logLevel        string
	crossNamespace  crossNamespace
	guard           bool
}

func (s *serveSettings) bind(flags *pflag.FlagSet) {
	s.aws.bind(flags)
	flags.DurationVar(&s.refreshInterval, "alb-refresh-interval", 30*time.Second,
		"the time between refreshes of status.alb, which stretches to stay under --aws-qps")
	flags.DurationVar(&s.holdLimit, "hold-limit", 5*time.Minute,
		"the longest that a hold waits for weights, targets or pods")
	flags.Float32Var(&s.client.QPS, "qps", defaultQPS, "the most requests to the Kubernetes API a second, aborts aside")
	flags.IntVar(&s.client.Burst, "burst", defaultBurst, "the most requests to the Kubernetes API in a burst")
	flags.StringVar(&s.client.FieldManager, "field-manager", defaultFieldManager, "the field manager of every write")
	flags.DurationVar(&s.callTimeout, "call-timeout", 30*time.Second,
		"how long a call from the controller may go on starting writes")
	flags.StringVar(&s.metricsAddress, "metrics-addr", "", "serve Prometheus metrics on this address, such as :8091")
	s.crossNamespace.bind(flags)
	flags.BoolVar(&s.guard, "blue-green-guard", true,
		"keep blue-green Rollouts from inheriting an earlier revision's checkpoint")
	flags.StringVar(&s.logLevel, "log-level", "info", "how much goes to the controller's log: debug, info, warn or error")
}

func (s *serveSettings) check() error {
	var errs []error
	for flag, valid := range map[string]bool{
		"aws-qps": s.aws.qps > 0, "alb-refresh-interval": s.refreshInterval > 0,
		"call-timeout": s.callTimeout > 0, "hold-limit": s.holdLimit > 0,
	} {
		if !valid {
			errs = append(errs, fmt.Errorf("--%s must be above zero", flag))
		}
	}
	if hclog.LevelFromString(s.logLevel) == hclog.NoLevel {
		errs = append(errs, fmt.Errorf("--log-level is %q; give debug, info, warn or error", s.logLevel))
	}
	return errors.Join(errs...)
}

func (s *serveSettings) serve(ctx context.Context) error {
	if err := s.check(); err != nil {
		return err
	}
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(pluginGCPercent)
	}
	// Serve replaces os.Stderr, and only hclog's JSON keeps its level in the controller's log.
	log := hclog.New(&hclog.LoggerOptions{
		Name: logging.Name, Level: hclog.LevelFromString(s.logLevel), Output: os.Stderr, JSONFormat: true,
	})
	hclog.SetDefault(log)
	klog.SetLoggerWithOptions(klog.New(clientLog{log}), klog.ContextualLogger(true))

	options := engine.Options{
		Loader:          config.Loader{Name: registeredName(os.Args[0]), Routers: s.aws.routers()},
		RefreshInterval: s.refreshInterval, HoldLimit: s.holdLimit, Controller: parentController(), Log: log,
	}
	s.crossNamespace.applyTo(&options.Loader)
	log.Info("Lanekeeper is starting", "version", version.Version, "name", options.Loader.Name)
	if s.metricsAddress != "" {
		// Routing matters more than its metrics, so a failure here ends nothing.
		go func() { log.Error(metrics.Serve(s.metricsAddress).Error()) }()
	}
	plugin.Serve(func() (*engine.Engine, error) {
		c, _, err := (&kubeFlags{options: s.client, controller: ownNamespace()}).connect(ctx)
		if err != nil {
			return nil, err
		}
		e := engine.New(c, options)
		go e.Run(ctx)
		if s.guard {
			namespaced := options.Controller != nil && options.Controller.Namespaced
			go bluegreen.RunInPlugin(ctx, c.Background(), e.Controller, namespaced, log)
		}
		return e, nil
	}, s.callTimeout)
	return nil
}

// registeredName returns the plugin's name from the program's path. The controller puts each plugin at
// plugin-bin/<org>/<name>.
func registeredName(program string) string {
	org := filepath.Dir(program)
	if filepath.Base(filepath.Dir(org)) != "plugin-bin" {
		return config.DefaultName
	}
	return filepath.Base(org) + "/" + filepath.Base(program)
}

// parentController reads the flags of the controller that started the plugin. It is nil on a system without /proc.
func parentController() *engine.Controller {
	command, err := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", os.Getppid()))
	if err != nil {
		return nil
	}
	return controllerOf(strings.Split(string(command), "\x00"))
}

func controllerOf(args []string) *engine.Controller {
	flags := pflag.NewFlagSet("controller", pflag.ContinueOnError)
	flags.ParseErrorsWhitelist.UnknownFlags = true
	instance, namespace := flags.String("instance-id", "", ""), flags.StringP("namespace", "n", ownNamespace(), "")
	namespaced := flags.Bool("namespaced", false, "")
	_ = flags.Parse(args) // The controller has accepted them.
	return &engine.Controller{Instance: *instance, Namespace: *namespace, Namespaced: *namespaced}
}

// ownNamespace finds the controller's namespace as the controller does.
func ownNamespace() string {
	mounted, _ := os.ReadFile("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
	return cmp.Or(os.Getenv("POD_NAMESPACE"), strings.TrimSpace(string(mounted)), config.DefaultNamespace)
}
