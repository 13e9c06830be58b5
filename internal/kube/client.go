// Package kube is the only code that talks to the API server: reads and their
// cache, watches, guarded writes and events.
package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/flowcontrol"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/freshcache"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/version"
)

// requestTimeout outlasts the API server's own limit of 34 s on a write, within
// which an admission webhook may take 30 s.
const requestTimeout = 35 * time.Second

// Options configure a Client.
type Options struct {
	// Namespace is the controller's own, where Istio's primary-cluster Secret may be.
	Namespace string
	// SecretOptional is for a user at a terminal, who may not be allowed to look
	// for that Secret. Then Istio's objects are taken to be local.
	SecretOptional bool
	FieldManager   string
	QPS            float32
	Burst          int
}

// Client is safe for concurrent use. It makes no request until it is used.
type Client struct {
	*shared
	limiter flowcontrol.RateLimiter
	yields  bool
}

// shared is what the clients of all three rate limits have in common.
type shared struct {
	denials denials
	// life ends watches, events and requests in flight.
	life       context.Context
	options    Options
	local      *server
	id         string
	background flowcontrol.RateLimiter
	urgent     urgentWrites
	lists      freshcache.Cache[listKey, []resource.Object]
	primary    freshcache.Cache[string, primary]
	cache      *cache
	recorder   func() eventRecorder
}

// server is one API server.
type server struct {
	dynamic  dynamic.Interface
	metadata metadata.Interface
	versions *versions
	policies *policyKinds
}

// New prepares a client. Everything that it starts ends with ctx.
func New(ctx context.Context, config *rest.Config, options Options) (*Client, error) {
	local, err := newServer(config)
	if err != nil {
		return nil, err
	}
	c := &Client{limiter: newLimiter(options), shared: &shared{
		life: ctx, options: options, local: local, id: identify(config),
		background: newLimiter(options),
	}}
	c.cache = newCache(c.Urgent())
	c.lists.Fetch, c.lists.Spacing, c.lists.Timeout = c.Background().fetchList, 500*time.Millisecond, requestTimeout
	c.primary.Fetch, c.primary.Timeout = c.Urgent().findPrimary, requestTimeout
	c.recorder = sync.OnceValue(c.Background().startRecorder)
	go c.followPrimary(ctx)
	return c, nil
}

func newLimiter(options Options) flowcontrol.RateLimiter {
	if options.QPS <= 0 {
		return flowcontrol.NewFakeAlwaysRateLimiter()
	}
	return flowcontrol.NewTokenBucketRateLimiter(options.QPS, max(1, options.Burst))
}

// ID identifies the cluster among those that share Istio's primary cluster.
func (c *Client) ID() string { return c.id }

// identify returns a digest of the cluster's certificate authority, since stock RBAC can read nothing else that is
// unique and lasting. After a rotation, each write records the new one.
func identify(config *rest.Config) string {
	authority, _ := os.ReadFile(config.CAFile)
	return resource.Digest(cmp.Or(string(config.CAData), string(authority), config.Host))
}

func newServer(config *rest.Config) (*server, error) {
	config = rest.CopyConfig(config)
	config.UserAgent, config.QPS = "lanekeeper/"+version.Version, -1
	config.WarningHandler = rest.NoWarnings{} // They would be about Endpoints, or other people's fields.
	authenticated, transportErr := rest.TransportFor(config)
	address, _, addressErr := rest.DefaultServerUrlFor(config)
	if err := cmp.Or(transportErr, addressErr); err != nil {
		return nil, fmt.Errorf("preparing the Kubernetes client: %w", err)
	}
	address.Path = path.Join("/", address.Path, "readyz")
	transport := &http.Client{Transport: &restartTransport{next: authenticated, readyz: address}, Timeout: config.Timeout}
	objects, objectsErr := dynamic.NewForConfigAndClient(config, transport)
	meta, metaErr := metadata.NewForConfigAndClient(config, transport)
	api, apiErr := rest.UnversionedRESTClientForConfigAndClient(dynamic.ConfigFor(config), transport)
	if err := cmp.Or(objectsErr, metaErr, apiErr); err != nil {
		return nil, fmt.Errorf("preparing the Kubernetes client: %w", err)
	}
	return &server{dynamic: objects, metadata: meta, versions: newVersions(api), policies: newPolicyKinds(api)}, nil
}

// Background returns the client under a second rate limit, for work that no call waits for. It yields to aborts.
func (c *Client) Background() *Client {
	return &Client{shared: c.shared, limiter: c.background, yields: true}
}

// Urgent returns the client with no rate limit, for aborts.
func (c *Client) Urgent() *Client { return &Client{shared: c.shared, limiter: newLimiter(Options{})} }

func (s *server) objects(kind *traffic.Kind, namespace string) dynamic.ResourceInterface {
	at, _ := s.versions.resource(kind)
	return s.dynamic.Resource(at).Namespace(namespace)
}

func (s *server) metadataOf(kind *traffic.Kind, namespace string) metadata.ResourceInterface {
	at, _ := s.versions.resource(kind)
	return s.metadata.Resource(at).Namespace(namespace)
}

// send makes one request. Its timeout begins once the rate limit has let it through.
func send[T any](ctx context.Context, c *Client, request func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stop := context.AfterFunc(c.life, cancel)
	defer stop()
	if c.yields {
		c.Yield(ctx)
	}
	if err := c.limiter.Wait(ctx); err != nil {
		var none T
		return none, err
	}
	ctx, cancelTimeout := context.WithTimeout(ctx, requestTimeout)
	defer cancelTimeout()
	return request(ctx)
}

// explain turns an API error into a message with a remedy. verb is "read" or "write".
func explain(ref traffic.Ref, verb string, err error) error {
	switch {
	case errors.Is(err, errNotServed):
		return ref.Errorf("%w, as %v", traffic.ErrNotFound, err).WithHint("%s", ref.Kind.Install)
	case apierrors.IsNotFound(err):
		return ref.NotFound()
	case apierrors.IsForbidden(err):
		return ref.Errorf("the %s was %w (%v)", verb, traffic.ErrForbidden, err).
			WithHint("%s", cmp.Or(ref.Kind.Grant, "check the controller's RBAC, or the admission policy named"))
	case apierrors.IsInvalid(err) || apierrors.IsBadRequest(err):
		return ref.Errorf("the API server refused the %s (%w)", verb, err).
			WithHint("correct what it names, in the object or the Rollout")
	}
	return ref.Errorf("the %s %w (%v)", verb, traffic.ErrTransient, err).
		WithHint("if this lasts, check the API server, its webhooks and the way to it")
}
