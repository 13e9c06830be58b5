// Package fakepods fakes the kubelet and the ReplicaSet and Endpoints controllers.
//
// No Pod is made. A ReplicaSet's status says that its pods run, and each Service's
// Endpoints list a made-up address for every such pod that it selects. In a namespace that
// asks for it with Serve, the pods also answer requests, and EndpointSlices say where.
package fakepods

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/reconcile"
)

// Controller makes every pod ready at once, unless LimitReady says otherwise.
type Controller struct {
	client    client.Client
	informers informers.SharedInformerFactory
	loop      *reconcile.Loop[string]

	mu        sync.Mutex
	limits    map[revision]int
	addresses map[types.UID][]corev1.EndpointAddress
	lastIP    netip.Addr
	networks  map[string]*network // by namespace
	frozen    map[types.NamespacedName]bool
}

type revision struct{ namespace, image string }

// pods are the pods of one ReplicaSet.
type pods struct {
	owner          *appsv1.ReplicaSet
	ready, unready []corev1.EndpointAddress
}

func (p pods) image() string { return p.owner.Spec.Template.Spec.Containers[0].Image }

func (p pods) selectedBy(service *corev1.Service) bool {
	return labels.SelectorFromValidatedSet(service.Spec.Selector).Matches(labels.Set(p.owner.Spec.Template.Labels))
}

// New registers a Controller with a factory that has not started yet.
func New(c client.Client, factory informers.SharedInformerFactory) (*Controller, error) {
	ctl := &Controller{
		client:    c,
		informers: factory,
		limits:    map[revision]int{},
		addresses: map[types.UID][]corev1.EndpointAddress{},
		lastIP:    netip.MustParseAddr("10.128.0.0"),
		networks:  map[string]*network{},
		frozen:    map[types.NamespacedName]bool{},
	}
	ctl.loop = reconcile.NewLoop(ctl.sync)
	namespace := func(obj client.Object) []string { return []string{obj.GetNamespace()} }
	return ctl, errors.Join(
		ctl.loop.Watch(factory.Apps().V1().ReplicaSets().Informer(), namespace),
		ctl.loop.Watch(factory.Core().V1().Services().Informer(), namespace),
		ctl.loop.Watch(factory.Core().V1().Endpoints().Informer(), namespace),
	)
}

// Run works until ctx ends.
func (c *Controller) Run(ctx context.Context) { c.loop.Run(ctx) }

// LimitReady keeps at most n pods ready in each ReplicaSet whose first container has that image.
func (c *Controller) LimitReady(namespace, image string, n int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.limits[revision{namespace, image}] = n
	c.loop.Add(namespace)
}

// FreezeEndpoints leaves a Service's Endpoints and EndpointSlices as they are, until it is called with false.
func (c *Controller) FreezeEndpoints(service types.NamespacedName, frozen bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.frozen[service] = frozen
	c.loop.Add(service.Namespace)
}

func (c *Controller) isFrozen(service *corev1.Service) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.frozen[client.ObjectKeyFromObject(service)]
}

// sync writes EndpointSlices and Endpoints first, so that whoever sees a pod available also finds its address.
func (c *Controller) sync(ctx context.Context, namespace string) error {
	replicaSets, err := c.informers.Apps().V1().ReplicaSets().Lister().ReplicaSets(namespace).List(labels.Everything())
	if err != nil {
		return err
	}
	services, err := c.informers.Core().V1().Services().Lister().Services(namespace).List(labels.Everything())
	if err != nil {
		return err
	}
	// A test that labels a ReplicaSet so writes its status itself.
	replicaSets = slices.DeleteFunc(replicaSets, func(rs *appsv1.ReplicaSet) bool {
		return rs.Labels["fakepods"] == "off"
	})
	slices.SortFunc(replicaSets, func(a, b *appsv1.ReplicaSet) int { return cmp.Compare(a.Name, b.Name) })
	var all []pods
	for _, rs := range replicaSets {
		all = append(all, c.podsOf(rs))
	}
	services = slices.DeleteFunc(services, func(service *corev1.Service) bool {
		return len(service.Spec.Selector) == 0 || c.isFrozen(service)
	})
	if err := c.syncNetwork(ctx, namespace, services, all); err != nil {
		return err
	}
	var errs []error
	for _, service := range services {
		errs = append(errs, c.syncEndpoints(ctx, service, all))
	}
	for _, p := range all {
		errs = append(errs, c.syncStatus(ctx, p))
	}
	return errors.Join(errs...)
}

func (c *Controller) podsOf(rs *appsv1.ReplicaSet) pods {
	c.mu.Lock()
	defer c.mu.Unlock()
	total := int(ptr.Deref(rs.Spec.Replicas, 1))
	for len(c.addresses[rs.UID]) < total {
		c.lastIP = c.lastIP.Next()
		c.addresses[rs.UID] = append(c.addresses[rs.UID], corev1.EndpointAddress{IP: c.lastIP.String()})
	}
	ready := total
	if limit, ok := c.limits[revision{rs.Namespace, rs.Spec.Template.Spec.Containers[0].Image}]; ok {
		ready = min(ready, limit)
	}
	return pods{rs, c.addresses[rs.UID][:ready], c.addresses[rs.UID][ready:total]}
}

func (c *Controller) syncStatus(ctx context.Context, p pods) error {
	have, ready, total := p.owner.Status, len(p.ready), len(p.ready)+len(p.unready)
	if have.ObservedGeneration == p.owner.Generation && int(have.Replicas) == total &&
		int(have.AvailableReplicas) == ready {
		return nil
	}
	patch := fmt.Appendf(nil,
		`{"status":{"observedGeneration":%d,"replicas":%d,"fullyLabeledReplicas":%[2]d,`+
			`"readyReplicas":%d,"availableReplicas":%[3]d}}`,
		p.owner.Generation, total, ready)
	return client.IgnoreNotFound(c.client.Status().Patch(ctx, p.owner.DeepCopy(),
		client.RawPatch(types.MergePatchType, patch)))
}

func (c *Controller) syncEndpoints(ctx context.Context, service *corev1.Service, all []pods) error {
	var subset corev1.EndpointSubset
	for _, p := range all {
		if p.selectedBy(service) {
			subset.Addresses = append(subset.Addresses, p.ready...)
			subset.NotReadyAddresses = append(subset.NotReadyAddresses, p.unready...)
		}
	}
	for _, port := range service.Spec.Ports {
		subset.Ports = append(subset.Ports, corev1.EndpointPort{Name: port.Name, Protocol: port.Protocol,
			Port: cmp.Or(port.TargetPort.IntVal, port.Port)})
	}
	want := &corev1.Endpoints{ObjectMeta: metav1.ObjectMeta{Namespace: service.Namespace, Name: service.Name}}
	if len(subset.Addresses)+len(subset.NotReadyAddresses) > 0 {
		want.Subsets = []corev1.EndpointSubset{subset}
	}
	have, err := c.informers.Core().V1().Endpoints().Lister().Endpoints(service.Namespace).Get(service.Name)
	if err == nil && equality.Semantic.DeepEqual(have.Subsets, want.Subsets) {
		return nil
	}
	return c.client.Update(ctx, want) // An update also creates Endpoints.
}
