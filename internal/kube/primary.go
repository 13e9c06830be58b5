package kube

import (
	"context"
	"encoding/base64"
	"errors"
	"maps"
	"slices"
	"time"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

const (
	primaryLabel = "istio.argoproj.io/primary-cluster=true"
	// primaryInterval is how often the Secret is read again.
	primaryInterval = 10 * time.Second
)

var secretKind = &traffic.Kind{Name: "Secret", APIVersion: "v1", Resource: "secrets", Unwatched: true}

// primary is where Istio's objects live.
type primary struct {
	server *server
	// source is a digest of the Secret's data, and broken says why it gave no server.
	source string
	broken error
}

// serverFor returns the API server that holds a kind. A broken primary-cluster
// Secret is an error: the local cluster may hold objects of the same names.
func (c *Client) serverFor(ctx context.Context, kind *traffic.Kind) (*server, error) {
	if !kind.InPrimaryCluster {
		return c.local, nil
	}
	// followPrimary keeps the reading fresh while anything is watched, so that an abort need not wait for it.
	p, err := c.primary.Get(ctx, c.options.Namespace, time.Now().Add(-3*primaryInterval))
	if err != nil && p.server == nil { // Nothing is known yet, so a passing failure must not stick.
		p, err = c.primary.Get(ctx, c.options.Namespace, time.Now())
	}
	if err != nil && p.server == nil {
		return nil, err
	}
	return p.server, p.broken
}

// followPrimary moves the watches of Istio's objects when the Secret changes.
// Otherwise an idle Rollout would go on watching with the old credentials.
func (c *Client) followPrimary(ctx context.Context) {
	ticker := time.NewTicker(primaryInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if !c.cache.watchesPrimary() {
			continue
		}
		p, _ := c.primary.Get(ctx, c.options.Namespace, time.Now()) // A failure gives the last reading.
		if p.server != nil {
			c.cache.movePrimary(p.server)
		}
	}
}

func (c *cache) watchesPrimary() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	for key := range c.watches {
		if key.kind.InPrimaryCluster {
			return true
		}
	}
	return false
}

func (c *cache) movePrimary(to *server) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for ref, object := range c.objects {
		if ref.Kind.InPrimaryCluster {
			c.attach(ref, object, to)
		}
	}
}

// IsLocal reports whether a kind lives in the cluster of the Rollouts.
func (c *Client) IsLocal(ctx context.Context, kind *traffic.Kind) bool {
	s, _ := c.serverFor(ctx, kind)
	return s == c.local
}

// findPrimary returns the cluster that the primary-cluster Secret names, or else the local one. It looks in one
// namespace only: whoever can write the Secret decides where traffic rules are sent, and what program a kubeconfig
// runs.
func (c *Client) findPrimary(ctx context.Context, namespace string, last primary) (primary, error) {
	secrets, err := c.Select(ctx, secretKind, namespace, primaryLabel)
	if c.options.SecretOptional && errors.Is(err, traffic.ErrForbidden) {
		err = nil
	}
	if err != nil || len(secrets) == 0 {
		return primary{server: c.local}, err
	}
	data := resource.Map(secrets[0], "data")
	if source := resource.Digest(data); source == last.source {
		return last, nil
	}
	found := primary{source: resource.Digest(data)}
	cause := errors.New("it is empty")
	for _, key := range slices.Sorted(maps.Keys(data)) {
		found.server, cause = serverOf(resource.String(data, key))
		if cause == nil {
			return found, nil
		}
	}
	found.broken = traffic.RefOf(secretKind, secrets[0]).
		Errorf("it names Istio's primary cluster but holds no usable kubeconfig (%w)", cause).
		WithHint("correct it, or remove its label %s", primaryLabel)
	return found, nil
}

// serverOf returns the server of a base64-encoded kubeconfig. It never falls back on the environment, as clientcmd's
// deferred loading would.
func serverOf(encoded string) (*server, error) {
	raw, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return nil, err
	}
	kubeconfig, err := clientcmd.Load(raw)
	if err != nil {
		return nil, errors.New("it does not parse") // The parser's message could quote a credential.
	}
	config, err := clientcmd.NewDefaultClientConfig(*kubeconfig, &clientcmd.ConfigOverrides{}).ClientConfig()
	if err != nil {
		return nil, err
	}
	return newServer(config)
}
