package harness

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/fakegateway"
)

// The kinds of Gateway API, at the versions of the release that Start installs.
var (
	Gateway        = Kind{Group: fakegateway.Group, Version: "v1", Kind: "Gateway"}
	HTTPRoute      = Kind{Group: fakegateway.Group, Version: "v1", Kind: "HTTPRoute"}
	GRPCRoute      = Kind{Group: fakegateway.Group, Version: "v1", Kind: "GRPCRoute"}
	TCPRoute       = Kind{Group: fakegateway.Group, Version: "v1", Kind: "TCPRoute"}
	TLSRoute       = Kind{Group: fakegateway.Group, Version: "v1", Kind: "TLSRoute"}
	ReferenceGrant = Kind{Group: fakegateway.Group, Version: "v1beta1", Kind: "ReferenceGrant"}
)

// GatewayAPI is a choice of CRDs from one release of Gateway API.
type GatewayAPI struct {
	Version string
	// Standard and Experimental are the resources that come from each channel, such as httproutes.
	Standard, Experimental []string
}

func (api GatewayAPI) module() string { return "sigs.k8s.io/gateway-api@" + api.Version }

// currentGatewayAPI is experimental because Traefik reads TCPRoute at v1alpha2. It also reads BackendTLSPolicy.
var currentGatewayAPI = GatewayAPI{Version: "v1.6.3", Experimental: []string{
	"gatewayclasses", "gateways", "referencegrants", "backendtlspolicies",
	"httproutes", "grpcroutes", "tcproutes", "tlsroutes",
}}

// StartClusterWithoutGatewayAPI starts another Cluster until the test ends. It has neither the CRDs nor the Role.
func (c *Cluster) StartClusterWithoutGatewayAPI(t TB) *Cluster {
	t.Helper()
	other := newCluster(c.tools, c.programs)
	t.Cleanup(func() { must(t, other.Stop()) })
	must(t, other.start(context.Background()))
	return other
}

// InstallGatewayAPI adds the CRDs, the Role and the fake Gateway controller to a Cluster that lacks them.
func (c *Cluster) InstallGatewayAPI(t TB, api GatewayAPI) {
	t.Helper()
	must(t, c.installGatewayAPI(context.Background(), api))
}

func (c *Cluster) installGatewayAPI(ctx context.Context, api GatewayAPI) error {
	crds, err := c.loadGatewayCRDs(ctx, api)
	if err != nil {
		return err
	}
	_, err = envtest.InstallCRDs(c.Config, envtest.CRDInstallOptions{CRDs: crds, MaxTime: patience})
	if err != nil {
		return err
	}
	if err := c.installGatewayRole(ctx); err != nil {
		return err
	}
	return c.startFakeGateway(ctx)
}

// loadGatewayCRDs reads a module that go.mod cannot list: it needs a newer Kubernetes than Argo does.
func (c *Cluster) loadGatewayCRDs(
	ctx context.Context, api GatewayAPI,
) (crds []*apiextensionsv1.CustomResourceDefinition, err error) {
	dir, err := c.tools.ModuleDir(ctx, api.module())
	if err != nil {
		return nil, err
	}
	for channel, resources := range map[string][]string{"standard": api.Standard, "experimental": api.Experimental} {
		for _, resource := range resources {
			file := fmt.Sprintf("%s_%s.yaml", fakegateway.Group, resource)
			objects, err := readManifest(filepath.Join(dir, "config", "crd", channel, file))
			if err != nil {
				return nil, err
			}
			crd := &apiextensionsv1.CustomResourceDefinition{}
			if err := runtime.DefaultUnstructuredConverter.FromUnstructured(objects[0].Object, crd); err != nil {
				return nil, fmt.Errorf("%s: %w", file, err)
			}
			crds = append(crds, crd)
		}
	}
	return crds, nil
}

// installGatewayRole applies the ClusterRole that users are told to add.
func (c *Cluster) installGatewayRole(ctx context.Context) error {
	objects, err := readManifest(filepath.Join(c.tools.Root, "deploy", "kustomize", "gateway-api", "rbac.yaml"))
	for _, obj := range objects {
		err = errors.Join(err, c.Client.Create(ctx, obj))
	}
	return err
}

func (c *Cluster) startFakeGateway(ctx context.Context) error {
	objects, err := dynamic.NewForConfig(c.Config)
	if err != nil {
		return err
	}
	factory := dynamicinformer.NewDynamicSharedInformerFactory(objects, 0)
	if c.gateway, err = fakegateway.New(c.Client, factory, c.informers.Core().V1().Services().Informer()); err != nil {
		return err
	}
	running, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var wg sync.WaitGroup
	c.onStop(func() error { cancel(); wg.Wait(); factory.Shutdown(); return nil })
	factory.Start(running.Done())
	factory.WaitForCacheSync(ctx.Done())
	wg.Go(func() { c.gateway.Run(running) })
	return ctx.Err()
}

// SetGateways changes how the fake Gateway controller answers for this namespace's Gateways.
func (ns *Namespace) SetGateways(behaviour fakegateway.Behaviour) {
	ns.cluster.gateway.Set(ns.Name, behaviour)
}
