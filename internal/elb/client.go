// Package elb reads Application Load Balancers from AWS. One snapshot of a load balancer serves every Rollout on it,
// and all calls share one rate limit. AWS allows an account 10 calls a second, some of which the AWS Load Balancer
// Controller needs.
//
// It only reads, and each action that it calls must be in deploy/iam-policy.json.
package elb

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/smithy-go/middleware"
	"golang.org/x/time/rate"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/freshcache"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/metrics"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

const (
	// spacing is the least time between two snapshots of a load balancer.
	spacing = 500 * time.Millisecond
	// callTimeout bounds one call or search for credentials, and timeout a look-up with its waits for the rate limit.
	callTimeout = 15 * time.Second
	timeout     = 2 * time.Minute
	// pageSize is the largest that ELBv2 allows.
	pageSize = 400
	// searchAge is how long a search that found no credentials is believed.
	searchAge = 5 * time.Second
)

// Client is safe for concurrent use. It loads credentials at its first call.
type Client struct {
	// Mode is Auto, unless it is changed before the first call.
	Mode Mode
	// Credentials, if set, replaces the SDK's search for them.
	Credentials aws.CredentialsProvider

	access    access
	regions   freshcache.Cache[string, *elbv2.Client]
	budget    *budget
	snapshots freshcache.Cache[string, *Snapshot]
	listings  freshcache.Cache[string, map[string]string]
	targets   freshcache.Cache[string, Targets]
	// byName limits how many load balancers are looked up one by one. The rest come from a listing of their region.
	byName *rate.Limiter
}

// New returns a client that makes at most qps calls a second, on average.
func New(qps float64) *Client {
	c := &Client{Mode: Auto, budget: newBudget(qps), byName: rate.NewLimiter(rate.Every(listingAge), 3)}
	c.access = access{answered: map[string]bool{}, failures: map[string]error{}}
	c.regions = freshcache.Cache[string, *elbv2.Client]{Fetch: c.connect, Timeout: callTimeout}
	c.snapshots = freshcache.Cache[string, *Snapshot]{Fetch: c.read, Spacing: spacing, Timeout: timeout}
	c.listings = freshcache.Cache[string, map[string]string]{Fetch: c.listAll, Spacing: 5 * time.Second, Timeout: timeout}
	c.targets = freshcache.Cache[string, Targets]{Fetch: c.listTargets, Spacing: 2 * time.Second, Timeout: timeout}
	return c
}

// Snapshot returns the load balancer with this host name, as read no earlier than since.
// With an error comes the last good reading, if there is one.
func (c *Client) Snapshot(
	ctx context.Context, host string, since time.Time, priority traffic.Priority,
) (*Snapshot, error) {
	// Only refreshes try again, so that no Rollout waits for an AWS that cannot be asked.
	if err := c.access.failure(host); err != nil && priority == traffic.Awaited {
		return nil, err
	}
	if priority != traffic.Awaited {
		// A verification or another Rollout's refresh may read the load balancer meanwhile.
		if err := c.budget.awaitSpare(ctx, priority, func() bool { return c.snapshots.Has(host, since) }); err != nil {
			return nil, err
		}
	}
	return c.snapshots.Get(ctx, host, since)
}

func (c *Client) read(ctx context.Context, host string, last *Snapshot) (*Snapshot, error) {
	s, err := c.snapshot(ctx, host, last)
	if c.Mode == Auto {
		err = c.access.note(host, err)
	}
	return s, err
}

// api returns the client for a region. An empty one means the environment's.
func (c *Client) api(ctx context.Context, name string) (*elbv2.Client, error) {
	if api, err := c.regions.Get(ctx, name, time.Time{}); api != nil || ctx.Err() != nil {
		return api, err
	}
	return c.regions.Get(ctx, name, time.Now().Add(-searchAge))
}

// connect returns a client for a region. It fails without credentials, so that each try reads the SDK's files anew.
func (c *Client) connect(ctx context.Context, name string, _ *elbv2.Client) (*elbv2.Client, error) {
	// Callers ask again by themselves, so the SDK's retries would only add to a throttle.
	// The SDK fetches credentials with no deadline, so the HTTP client needs its own.
	settings, err := config.LoadDefaultConfig(ctx, config.WithRegion(name), config.WithAppID("lanekeeper"),
		config.WithCredentialsProvider(c.Credentials), config.WithRetryer(func() aws.Retryer { return aws.NopRetryer{} }),
		config.WithHTTPClient(awshttp.NewBuildableClient().WithTimeout(callTimeout)))
	if err != nil {
		return nil, fmt.Errorf("loading the AWS configuration: %w", err)
	}
	if settings.Region == "" {
		return nil, fmt.Errorf("%w: the name shows no region, and AWS_REGION is not set", ErrNotFound)
	}
	if _, err := settings.Credentials.Retrieve(ctx); isBusy(err) {
		return nil, err
	} else if err != nil {
		return nil, fmt.Errorf("no credentials: %s", Brief(err))
	}
	settings.Credentials = markRefusals(settings.Credentials)
	return elbv2.NewFromConfig(settings, elbv2.WithAPIOptions(func(stack *middleware.Stack) error {
		return stack.Initialize.Add(middleware.InitializeMiddlewareFunc("pace", c.pace), middleware.After)
	}), func(options *elbv2.Options) { options.HTTPClient = plainBody{options.HTTPClient} }), nil
}

// pace is the SDK middleware that gives each call the rate limit, its timeout and its metrics.
func (c *Client) pace(ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler) (
	middleware.InitializeOutput, middleware.Metadata, error,
) {
	if err := c.budget.calls.Wait(ctx); err != nil {
		return middleware.InitializeOutput{}, middleware.Metadata{}, fmt.Errorf("waiting for --aws-qps: %w", err)
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	action := middleware.GetOperationName(ctx)
	metrics.AWSCalls.WithLabelValues(action).Inc()
	out, metadata, err := next.HandleInitialize(ctx, in)
	if isThrottle(err) {
		metrics.AWSThrottles.WithLabelValues(action).Inc()
	}
	return out, metadata, err
}

// plainBody hides the WriteTo of the SDK's request body. When an answer comes
// before net/http has looked past the body's end, that method fails, and the
// connection is closed under the answer.
type plainBody struct{ aws.HTTPClient }

func (c plainBody) Do(request *http.Request) (*http.Response, error) {
	if request.Body != nil {
		request.Body = struct{ io.ReadCloser }{request.Body}
	}
	return c.HTTPClient.Do(request)
}
