package elb

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// Mode says when AWS is asked. Its values are those of --aws-verify-target-group.
type Mode string

// The modes. Only Auto gives up on AWS, with errors that wrap traffic.ErrCannotAsk.
const (
	Auto   Mode = "auto"
	Always Mode = "true"
	Never  Mode = "false"
)

// access remembers which load balancers cannot be read, and why.
type access struct {
	mu sync.Mutex
	// answered has the regions in which AWS has answered, if only to say that it is busy.
	answered map[string]bool
	// failures has the cause for each load balancer that cannot be read, by host name.
	failures map[string]error
	// general is the cause for every load balancer, until AWS first answers.
	general error
}

// Available reports whether AWS may be asked. It is false in mode Never, and while every attempt so far has been denied
// or out of reach. It never waits.
func (c *Client) Available() bool { return c.Mode != Never && c.access.failure("") == nil }

// failure says why a load balancer is known to be unreadable, or is nil.
func (a *access) failure(host string) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	return cmp.Or(a.failures[host], a.general)
}

// note keeps the outcome of a look-up, and returns its error. That wraps traffic.ErrCannotAsk for a denial, and
// where there are no credentials or no route to a region that has never answered. Other errors are worth waiting out.
func (a *access) note(host string, err error) error {
	_, region := parseHost(host)
	a.mu.Lock()
	defer a.mu.Unlock()
	awsAnswered := err == nil || code(err) != "" || errors.Is(err, ErrNotFound)
	if !isDenial(err) && (awsAnswered || a.answered[region]) {
		a.answered[region], a.general = true, nil
		delete(a.failures, host)
		return err
	}
	// The first cause is kept until AWS gives another error code, since messages differ in ports and session names.
	cause := cmp.Or(a.failures[host], a.general)
	if cause == nil || !strings.Contains(cause.Error(), code(err)) {
		cause = cannotAsk(err)
	}
	a.failures[host] = cause
	if len(a.answered) == 0 {
		a.general = cause
	}
	return cause
}

func cannotAsk(cause error) error {
	return fmt.Errorf("AWS %w (%s)", traffic.ErrCannotAsk, Brief(cause))
}

var errNoCredentials = errors.New("no credentials")

// markRefusals returns a provider that wraps errNoCredentials around a source's refusals, as when the pod has lost its
// role. Otherwise a call would fail as if AWS were only down, which is waited out.
func markRefusals(source aws.CredentialsProvider) aws.CredentialsProviderFunc {
	return func(ctx context.Context) (aws.Credentials, error) {
		credentials, err := source.Retrieve(ctx)
		if status(err) >= http.StatusBadRequest && status(err) < http.StatusInternalServerError && !isBusy(err) {
			err = fmt.Errorf("%w: %s", errNoCredentials, Brief(err))
		}
		return credentials, err
	}
}

// isDenial reports whether AWS refuses the credentials or the call.
func isDenial(err error) bool {
	return status(err) == http.StatusUnauthorized || status(err) == http.StatusForbidden ||
		code(err) == "AccessDeniedException" || errors.Is(err, errNoCredentials)
}

func isThrottle(err error) bool {
	_, throttled := retry.DefaultThrottleErrorCodes[code(err)]
	return throttled
}

// isBusy reports whether an API of AWS is throttled or down. The metadata service gives no error codes, so it never is.
// STS gives status 400 where it cannot reach the cluster's identity provider.
func isBusy(err error) bool {
	return isThrottle(err) || code(err) == "IDPCommunicationError" ||
		code(err) != "" && status(err) >= http.StatusInternalServerError
}

type httpError interface {
	error
	HTTPStatusCode() int
}

func status(err error) int {
	if response, ok := errors.AsType[httpError](err); ok {
		return response.HTTPStatusCode()
	}
	return 0
}
