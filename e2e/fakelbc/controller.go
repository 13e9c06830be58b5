// Package fakelbc stands in for the AWS Load Balancer Controller.
//
// It turns Ingresses of class alb into load balancers in a fakeaws.Account, makes their
// TargetGroupBindings and fills in their status. Targets are each Service's ready Endpoints.
// As with the real controller, one bad annotation stops every change to that load balancer.
package fakelbc

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/fakeaws"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/reconcile"
)

const stackIndex = "stack"

// Controller keeps one load balancer for each Ingress, or for each group of them.
type Controller struct {
	client    client.Client
	informers informers.SharedInformerFactory
	account   *fakeaws.Account
	loop      *reconcile.Loop[stack]

	mu        sync.Mutex
	balancers map[stack]*LoadBalancer
}

// LoadBalancer is a load balancer in AWS together with the controller's work on it.
type LoadBalancer struct {
	*fakeaws.LoadBalancer

	controller *Controller
	stack      stack
	bindings   map[types.NamespacedName]binding // only sync uses it, one at a time for a stack
	generation int                              // under controller.mu
	err        error                            // under controller.mu
	deployed   []*networkingv1.Ingress          // under controller.mu
}

// New registers a Controller with a factory that has not started yet.
func New(c client.Client, factory informers.SharedInformerFactory, account *fakeaws.Account) (*Controller, error) {
	ctl := &Controller{client: c, informers: factory, account: account, balancers: map[stack]*LoadBalancer{}}
	ctl.loop = reconcile.NewLoop(ctl.sync)
	ingresses := factory.Networking().V1().Ingresses()
	stacksOf := func(obj any) []stack {
		if ing, ok := obj.(*networkingv1.Ingress); ok && isALB(ing) {
			return []stack{stackOf(ing)}
		}
		return nil
	}
	stacksBeside := func(obj client.Object) (stacks []stack) {
		beside, _ := ingresses.Lister().Ingresses(obj.GetNamespace()).List(labels.Everything())
		for _, ing := range beside {
			stacks = append(stacks, stacksOf(ing)...)
		}
		return stacks
	}
	return ctl, errors.Join(
		ingresses.Informer().AddIndexers(cache.Indexers{stackIndex: func(obj any) (keys []string, _ error) {
			for _, s := range stacksOf(obj) {
				keys = append(keys, s.String())
			}
			return keys, nil
		}}),
		ctl.loop.Watch(ingresses.Informer(), func(obj client.Object) []stack { return stacksOf(obj) }),
		ctl.loop.Watch(factory.Core().V1().Services().Informer(), stacksBeside),
		ctl.loop.Watch(factory.Core().V1().Endpoints().Informer(), stacksBeside),
	)
}

// Run works until ctx ends.
func (c *Controller) Run(ctx context.Context) { c.loop.Run(ctx) }

// LoadBalancer returns the load balancer that an Ingress has, or will get.
func (c *Controller) LoadBalancer(ing *networkingv1.Ingress) *LoadBalancer {
	return c.balancer(stackOf(ing))
}

// RecreateTargetGroups replaces every target group and binding with one of a new name and ARN.
func (lb *LoadBalancer) RecreateTargetGroups() {
	lb.controller.mu.Lock()
	defer lb.controller.mu.Unlock()
	lb.generation++
	lb.controller.loop.Add(lb.stack)
}

// Err says why the latest change to the load balancer was not deployed. It is nil if it was.
func (lb *LoadBalancer) Err() error {
	lb.controller.mu.Lock()
	defer lb.controller.mu.Unlock()
	return lb.err
}

// Deployed reports whether the latest deployment was made from this version of an Ingress.
func (lb *LoadBalancer) Deployed(ing client.Object) bool {
	lb.controller.mu.Lock()
	defer lb.controller.mu.Unlock()
	return slices.ContainsFunc(lb.deployed, func(member *networkingv1.Ingress) bool {
		return member.UID == ing.GetUID() && member.ResourceVersion == ing.GetResourceVersion()
	})
}

func (c *Controller) balancer(s stack) *LoadBalancer {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.balancers[s] == nil {
		c.balancers[s] = &LoadBalancer{
			LoadBalancer: c.account.LoadBalancer(resourceName(s.String(), s.namespace, s.name)),
			controller:   c,
			stack:        s,
			bindings:     map[types.NamespacedName]binding{},
		}
	}
	return c.balancers[s]
}

func (c *Controller) sync(ctx context.Context, s stack) error {
	lb := c.balancer(s)
	err := c.deploy(ctx, lb)
	c.mu.Lock()
	defer c.mu.Unlock()
	lb.err = err
	return err
}

func (c *Controller) deploy(ctx context.Context, lb *LoadBalancer) error {
	members, err := c.members(lb.stack)
	if err != nil {
		return err
	}
	if len(members) == 0 {
		return errors.Join(lb.Deploy(nil), syncBindings(ctx, c.client, lb.stack, lb.bindings, nil))
	}
	core := c.informers.Core().V1()
	m := &model{services: core.Services().Lister(), endpoints: core.Endpoints().Lister(), stack: lb.stack}
	c.mu.Lock()
	m.generation = lb.generation
	c.mu.Unlock()
	if err := m.build(members); err != nil {
		return err
	}
	if err := lb.Deploy(&m.config); err != nil {
		return err
	}
	c.mu.Lock()
	lb.deployed = members
	c.mu.Unlock()
	if err := syncBindings(ctx, c.client, lb.stack, lb.bindings, m.bindings); err != nil {
		return err
	}
	return c.publishHostName(ctx, members, lb.DNSName)
}

func (c *Controller) members(s stack) ([]*networkingv1.Ingress, error) {
	objects, err := c.informers.Networking().V1().Ingresses().Informer().GetIndexer().ByIndex(stackIndex, s.String())
	var members []*networkingv1.Ingress
	for _, obj := range objects {
		if ing, ok := obj.(*networkingv1.Ingress); ok {
			members = append(members, ing)
		}
	}
	slices.SortFunc(members, byGroupOrder)
	return members, err
}

func (c *Controller) publishHostName(ctx context.Context, members []*networkingv1.Ingress, host string) error {
	patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"status":{"loadBalancer":{"ingress":[{"hostname":%q}]}}}`, host))
	for _, ing := range members {
		if have := ing.Status.LoadBalancer.Ingress; len(have) > 0 && have[0].Hostname == host {
			continue
		}
		if err := c.client.Status().Patch(ctx, ing.DeepCopy(), patch); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}
