// Package fakeaws fakes the read side of AWS's Elastic Load Balancing v2 API,
// and for CloudWatch's GetMetricData, at their wire protocols.
//
// An Account is an http.Handler for AWS_ENDPOINT_URL. It pages, keeps the 20-ARN
// limits and answers with AWS's error codes. It reads the region from a signature,
// but checks none, and carries no traffic.
package fakeaws

import (
	"fmt"
	"maps"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// Region is the region of resources and requests that name no other.
const Region = "us-east-1"

// Behaviour says how badly the load balancing API behaves. The zero value is a healthy, instant API.
// An Account's Behaviour adds to that of each LoadBalancer.
type Behaviour struct {
	// Lag is the time from a deployment until the API shows it.
	Lag time.Duration
	// Latency is the time that an answer takes.
	Latency time.Duration
	// Frozen keeps the API from showing any later deployment.
	Frozen bool
	// Throttled answers every call with Throttling, and Down with ServiceUnavailable.
	Throttled, Down bool
	// Denied answers every call with AccessDenied.
	Denied bool
	// PageSize, above zero, cuts pages shorter than the caller asked for.
	PageSize int
}

func (b Behaviour) plus(o Behaviour) Behaviour {
	b.Lag += o.Lag
	b.Latency += o.Latency
	b.Frozen = b.Frozen || o.Frozen
	b.Throttled = b.Throttled || o.Throttled
	b.Down = b.Down || o.Down
	b.Denied = b.Denied || o.Denied
	if o.PageSize > 0 && (b.PageSize == 0 || o.PageSize < b.PageSize) {
		b.PageSize = o.PageSize
	}
	return b
}

// Calls counts requests by action, refused ones included.
type Calls map[string]int

// Total is the number of all requests.
func (c Calls) Total() int {
	total := 0
	for _, n := range c {
		total += n
	}
	return total
}

// Account holds load balancers. It and they are safe for concurrent use.
type Account struct {
	mu        sync.Mutex
	behaviour Behaviour
	limiter   *rate.Limiter
	calls     Calls
	roles     map[string]*Role // by application ID
	ordered   []*LoadBalancer
	byName    map[string]*LoadBalancer
	owners    map[string]*LoadBalancer // by the ARN of anything ever deployed
}

// NewAccount returns an empty, healthy account.
func NewAccount() *Account {
	return &Account{
		limiter: rate.NewLimiter(rate.Inf, 0),
		calls:   Calls{},
		roles:   map[string]*Role{},
		byName:  map[string]*LoadBalancer{},
		owners:  map[string]*LoadBalancer{},
	}
}

// Set changes the behaviour of the whole account. Parallel tests use LoadBalancer.Set.
func (a *Account) Set(b Behaviour) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, lb := range a.ordered {
		lb.advance()
	}
	a.behaviour = b
}

// LimitRate throttles the calls that exceed a token bucket. AWS's own refills 10 a second and holds 40.
func (a *Account) LimitRate(perSecond float64, burst int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.limiter = rate.NewLimiter(rate.Limit(perSecond), burst)
}

// Calls counts every request so far.
func (a *Account) Calls() Calls {
	a.mu.Lock()
	defer a.mu.Unlock()
	return maps.Clone(a.calls)
}

// LoadBalancer returns the load balancer of that name. The API shows it only once it is deployed.
func (a *Account) LoadBalancer(name string) *LoadBalancer { return a.LoadBalancerOf(Spec{Name: name}) }

// LoadBalancerOf is LoadBalancer for any region or type. Names are unique across regions here.
func (a *Account) LoadBalancerOf(spec Spec) *LoadBalancer {
	name := spec.Name
	a.mu.Lock()
	defer a.mu.Unlock()
	if lb, ok := a.byName[name]; ok {
		return lb
	}
	lb := &LoadBalancer{
		Name:    name,
		ARN:     spec.arn(),
		DNSName: spec.dnsName(len(a.ordered)),
		spec:    spec,
		pinned:  map[string][]Target{},
		metrics: map[string]float64{"RequestCount": 100},
		account: a,
		calls:   Calls{},
	}
	a.ordered = append(a.ordered, lb)
	a.byName[name], a.owners[lb.ARN] = lb, lb
	return lb
}

// LoadBalancer is one Application or Network Load Balancer.
type LoadBalancer struct {
	Name, ARN, DNSName string

	spec      Spec
	account   *Account
	behaviour Behaviour
	calls     Calls
	shown     *Config
	pending   []deployment
	pinned    map[string][]Target // by the target group's ARN
	metrics   map[string]float64
	measured  []string
}

type deployment struct {
	at     time.Time
	config *Config
}

// Deploy replaces the whole configuration, or changes nothing if that is past a quota. Nil deletes the load balancer.
func (lb *LoadBalancer) Deploy(c *Config) error {
	lb.account.mu.Lock()
	defer lb.account.mu.Unlock()
	if c != nil {
		if err := c.checkQuotas(); err != nil {
			return err
		}
		for arn := range c.TargetGroups {
			lb.account.owners[arn] = lb
		}
		for _, listener := range c.Listeners {
			lb.account.owners[lb.listenerARN(listener)] = lb
			for priority := range len(listener.Rules) + 1 {
				lb.account.owners[lb.ruleARN(listener, priority)] = lb
			}
		}
	}
	lb.pending = append(lb.pending, deployment{time.Now(), c})
	lb.advance()
	return nil
}

// Set changes the behaviour of the calls that name this load balancer or a part of it.
func (lb *LoadBalancer) Set(b Behaviour) {
	lb.account.mu.Lock()
	defer lb.account.mu.Unlock()
	lb.advance()
	lb.behaviour = b
}

// PinTargets makes the API show these targets in a target group, whatever is deployed, until unpin is called.
func (lb *LoadBalancer) PinTargets(arn string, targets []Target) (unpin func()) {
	lb.account.mu.Lock()
	defer lb.account.mu.Unlock()
	lb.pinned[arn] = targets
	return func() {
		lb.account.mu.Lock()
		defer lb.account.mu.Unlock()
		delete(lb.pinned, arn)
	}
}

// Calls counts the requests that named this load balancer or a part of it.
func (lb *LoadBalancer) Calls() Calls {
	lb.account.mu.Lock()
	defer lb.account.mu.Unlock()
	return maps.Clone(lb.calls)
}

// Shown returns what the API shows now: nil if it shows no such load balancer.
func (lb *LoadBalancer) Shown() *Config {
	lb.account.mu.Lock()
	defer lb.account.mu.Unlock()
	return lb.advance()
}

// advance shows the deployments that are due. The caller holds the account's lock.
func (lb *LoadBalancer) advance() *Config {
	b := lb.account.behaviour.plus(lb.behaviour)
	for !b.Frozen && len(lb.pending) > 0 && time.Since(lb.pending[0].at) >= b.Lag {
		lb.shown, lb.pending = lb.pending[0].config, lb.pending[1:]
	}
	return lb.shown
}

func (lb *LoadBalancer) listenerARN(l Listener) string {
	return fmt.Sprintf("%s/%016x", strings.Replace(lb.ARN, ":loadbalancer/", ":listener/", 1), l.Port)
}

// ruleARN takes priority 0 for the default rule.
func (lb *LoadBalancer) ruleARN(l Listener, priority int) string {
	return fmt.Sprintf("%s/%016x", strings.Replace(lb.listenerARN(l), ":listener/", ":listener-rule/", 1), priority)
}
