package harness

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	rolloutsv1 "github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/fakeaws"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/fakegateway"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/fakelbc"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/fakepods"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/toolchain"
)

// controllerUser is the service account that Argo's install.yaml binds its ClusterRole to.
const controllerUser = "system:serviceaccount:argo-rollouts:argo-rollouts"

// pluginAppID, in the user agent of an AWS call, marks it as the plugin's.
const pluginAppID = "lanekeeper"

// Cluster is a control plane with its fakes. Its child processes end with this process, however that ends.
type Cluster struct {
	// Config and Client have an administrator's rights.
	Config *rest.Config
	Client client.Client
	// AWS is the account that every controller talks to.
	AWS *fakeaws.Account
	// PluginRole holds the calls that bear the plugin's application ID to deploy/iam-policy.json.
	PluginRole *fakeaws.Role

	tools      *toolchain.Toolchain
	programs   toolchain.Programs
	dir        string
	tether     *tether
	plane      *envtest.ControlPlane
	kubeconfig string // the controller's
	awsURL     string
	audit      *auditLog
	pods       *fakepods.Controller
	lbc        *fakelbc.Controller
	gateway    *fakegateway.Controller
	informers  informers.SharedInformerFactory
	shared     func() (*Controller, error)
	serial     atomic.Int32

	mu    sync.Mutex
	stops []func() error
}

// Start builds what is missing, reporting to progress if that takes long, and starts a Cluster.
func Start(ctx context.Context, progress io.Writer) (*Cluster, error) {
	ctrllog.SetLogger(logr.Discard())
	tools, err := toolchain.Find(ctx, progress)
	if err != nil {
		return nil, err
	}
	programs, err := tools.Build(ctx)
	if err != nil {
		return nil, err
	}
	c := newCluster(tools, programs)
	if err := c.start(ctx); err != nil {
		return nil, errors.Join(err, c.Stop())
	}
	if err := c.installGatewayAPI(ctx, currentGatewayAPI); err != nil {
		return nil, errors.Join(err, c.Stop())
	}
	return c, nil
}

func newCluster(tools *toolchain.Toolchain, programs toolchain.Programs) *Cluster {
	c := &Cluster{AWS: fakeaws.NewAccount(), tools: tools, programs: programs}
	c.shared = sync.OnceValues(c.startSharedController)
	return c
}

func (c *Cluster) start(ctx context.Context) error {
	for _, step := range []func(context.Context) error{
		c.prepareDir, c.startControlPlane, c.installRBAC, c.installGuardPolicy, c.startFakes,
	} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Stop ends every process of the cluster. Its files go a moment later.
func (c *Cluster) Stop() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	var errs []error
	for ; len(c.stops) > 0; c.stops = c.stops[:len(c.stops)-1] {
		errs = append(errs, c.stops[len(c.stops)-1]())
	}
	return errors.Join(errs...)
}

func (c *Cluster) onStop(stop func() error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stops = append(c.stops, stop)
}

func (c *Cluster) prepareDir(ctx context.Context) (err error) {
	// The name is short because the plugin's socket lies below it, and a socket's path is limited.
	if c.dir, err = os.MkdirTemp("", "e2e"); err != nil {
		return err
	}
	if c.tether, err = newTether(ctx, c.dir); err != nil {
		return err
	}
	c.onStop(c.tether.cut)
	for name, path := range map[string]*string{
		"etcd": &c.programs.Etcd, "kube-apiserver": &c.programs.APIServer,
		"rollouts-controller": &c.programs.Controller,
	} {
		if *path, err = c.tether.wrap(name, *path); err != nil {
			return err
		}
	}
	c.audit, err = newAuditLog(c.dir)
	return err
}

func (c *Cluster) startControlPlane(ctx context.Context) error {
	crds, err := c.loadCRDs(ctx)
	if err != nil {
		return err
	}
	output := &processLog{}
	certs := filepath.Join(c.dir, "certs")
	if err := os.Mkdir(certs, 0o700); err != nil {
		return err
	}
	server := &envtest.APIServer{Path: c.programs.APIServer, CertDir: certs, Out: output, Err: output}
	server.StopTimeout = time.Second
	server.Configure().
		Set("advertise-address", "127.0.0.1").
		Set("endpoint-reconciler-type", "none").
		Set("service-cluster-ip-range", "10.96.0.0/16").
		Set("enable-priority-and-fairness", "false").
		Set("audit-policy-file", c.audit.policyPath).
		Set("audit-log-path", c.audit.path).
		Set("audit-log-maxsize", "100000") // in MB: never rotate
	env := &envtest.Environment{
		ControlPlane: envtest.ControlPlane{
			APIServer: server,
			Etcd: &envtest.Etcd{Path: c.programs.Etcd, DataDir: filepath.Join(c.dir, "etcd-data"), Out: output,
				Err: output},
		},
		UseExistingCluster:       new(false),
		CRDInstallOptions:        envtest.CRDInstallOptions{CRDs: crds, MaxTime: patience},
		ControlPlaneStartTimeout: 3 * time.Minute,
	}
	// Cutting the tether stops these two. An orderly stop would only wait for open watches.
	if c.Config, err = env.Start(); err != nil {
		return fmt.Errorf("starting the control plane: %w\n%s", err, lastLines(output.lines(), 30))
	}
	c.plane = &env.ControlPlane
	c.Config.QPS, c.Config.UserAgent, c.Config.WarningHandler = -1, "harness", rest.NoWarnings{}

	types := runtime.NewScheme()
	if err := errors.Join(scheme.AddToScheme(types), rolloutsv1.AddToScheme(types)); err != nil {
		return err
	}
	if c.Client, err = client.New(c.Config, client.Options{Scheme: types}); err != nil {
		return err
	}
	return c.writeKubeconfig(env)
}

func (c *Cluster) writeKubeconfig(env *envtest.Environment) error {
	user, err := env.AddUser(envtest.User{Name: controllerUser}, &rest.Config{})
	if err != nil {
		return err
	}
	kubeconfig, err := user.KubeConfig()
	if err != nil {
		return err
	}
	c.kubeconfig = filepath.Join(c.dir, "kubeconfig")
	return os.WriteFile(c.kubeconfig, kubeconfig, 0o600)
}

func (c *Cluster) startFakes(ctx context.Context) error {
	policy, err := os.ReadFile(filepath.Join(c.tools.Root, "deploy", "iam-policy.json"))
	if err != nil {
		return err
	}
	if c.PluginRole, err = c.AWS.Restrict(pluginAppID, policy); err != nil {
		return err
	}
	aws := httptest.NewServer(c.AWS)
	c.awsURL = aws.URL
	c.onStop(func() error { aws.Close(); return nil })

	clientset, err := kubernetes.NewForConfig(c.Config)
	if err != nil {
		return err
	}
	factory := informers.NewSharedInformerFactory(clientset, 0)
	c.informers = factory
	if c.pods, err = fakepods.New(c.Client, factory); err != nil {
		return err
	}
	if c.lbc, err = fakelbc.New(c.Client, factory, c.AWS); err != nil {
		return err
	}
	running, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var wg sync.WaitGroup
	c.onStop(func() error { cancel(); wg.Wait(); factory.Shutdown(); return nil })
	factory.Start(running.Done())
	factory.WaitForCacheSync(ctx.Done())
	wg.Go(func() { c.pods.Run(running) })
	wg.Go(func() { c.lbc.Run(running) })
	return ctx.Err()
}
