package istio

import (
	"slices"
	"testing"

	"istio.io/istio/pilot/pkg/config/kube/gateway"
	"istio.io/istio/pilot/pkg/networking/core"
	"istio.io/istio/pilot/pkg/serviceregistry/kube/controller"
	"istio.io/istio/pkg/config"
	"istio.io/istio/pkg/config/schema/gvk"
	"istio.io/istio/pkg/config/schema/gvr"
	"istio.io/istio/pkg/kube"
	"istio.io/istio/pkg/kube/kclient/clienttest"
	"istio.io/istio/pkg/test"
	"istio.io/istio/pkg/test/util/retry"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
	"sigs.k8s.io/gateway-api/pkg/consts"
)

// translate runs Istio's Gateway API controller on a case of the gateway router.
// It returns the Gateways and VirtualServices that the controller hands to the route compiler.
func translate(t *testing.T, name string) []config.Config {
	t.Helper()
	var routes []runtime.Object
	for _, object := range planned(t, gatewayCases, name) {
		if kind := object.GetKind(); kind == "HTTPRoute" || kind == "GRPCRoute" {
			routes = append(routes, asStored(t, object))
		}
	}
	return translateObjects(t, routes)
}

func translateObjects(t *testing.T, objects []runtime.Object) []config.Config {
	t.Helper()
	client := kube.NewFakeClient(append(surroundings(), objects...)...)
	t.Cleanup(client.Shutdown)
	for _, resource := range []schema.GroupVersionResource{gvr.KubernetesGateway, gvr.HTTPRoute, gvr.GRPCRoute} {
		clienttest.MakeCRDWithAnnotations(t, client, resource,
			map[string]string{consts.BundleVersionAnnotation: consts.BundleVersion})
	}
	stop := test.NewStop(t)
	noGatewayClasses := func(schema.GroupVersionResource, <-chan struct{}) bool { return false }
	gateways := gateway.NewController(client, noGatewayClasses, controller.Options{DomainSuffix: "cluster.local"}, nil)
	client.RunAndWait(stop)
	go gateways.Run(stop)
	gateways.Reconcile(core.NewConfigGenTest(t, core.TestOptions{Configs: inShop(parse(t, services))}).PushContext())
	retry.UntilOrFail(t, gateways.HasSynced)
	return slices.Concat(gateways.List(gvk.Gateway, ""), gateways.List(gvk.VirtualService, ""))
}

// surroundings returns what the routes of every case refer to. Istio knows the class istio without a GatewayClass.
func surroundings() []runtime.Object {
	objects := []runtime.Object{
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "shop"}},
		&gatewayv1.Gateway{
			ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "public"},
			Spec: gatewayv1.GatewaySpec{
				GatewayClassName: "istio",
				Listeners:        []gatewayv1.Listener{{Name: "http", Port: 80, Protocol: gatewayv1.HTTPProtocolType}},
			},
		},
	}
	for _, name := range []string{"web", "web-stable", "web-canary", "web-trial", "other", "audit"} {
		objects = append(objects, &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name}})
	}
	return objects
}

// asStored decodes a route strictly, and adds the one default of the API server that Istio relies on: the path /.
func asStored(t *testing.T, object *unstructured.Unstructured) runtime.Object {
	t.Helper()
	object.SetNamespace("shop")
	typed, err := kube.IstioScheme.New(object.GroupVersionKind())
	if err != nil {
		t.Fatal(err)
	}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(object.Object, typed, true); err != nil {
		t.Fatal(err)
	}
	if route, ok := typed.(*gatewayv1.HTTPRoute); ok {
		for i := range route.Spec.Rules {
			defaultPaths(&route.Spec.Rules[i])
		}
	}
	return typed
}

func defaultPaths(rule *gatewayv1.HTTPRouteRule) {
	if len(rule.Matches) == 0 {
		rule.Matches = make([]gatewayv1.HTTPRouteMatch, 1)
	}
	for i, match := range rule.Matches {
		if match.Path == nil {
			rule.Matches[i].Path = &gatewayv1.HTTPPathMatch{Type: new(gatewayv1.PathMatchPathPrefix), Value: new("/")}
		}
	}
}
