package alb_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials/endpointcreds"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/config"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/elb"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/enginetest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/kube/kubetest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
)

const (
	webHost = "web-1.us-east-1.elb.amazonaws.com"
	elbARN  = "arn:aws:elasticloadbalancing:us-east-1:123456789012:"
)

// frozenAWS shows one load balancer, whose rule sends everything to stable whatever the Ingress says.
func frozenAWS(w http.ResponseWriter, r *http.Request) {
	const group = elbARN + "targetgroup/web-stable/1"
	action := r.FormValue("Action")
	fmt.Fprintf(w, "<%[1]sResponse><%[1]sResult>%[2]s</%[1]sResult></%[1]sResponse>", action, map[string]string{
		"DescribeLoadBalancers": "<LoadBalancers><member><Type>application</Type><DNSName>" + webHost + "</DNSName>" +
			"<LoadBalancerArn>" + elbARN + "loadbalancer/app/web/1</LoadBalancerArn></member></LoadBalancers>",
		"DescribeListeners": "<Listeners><member><ListenerArn>listener</ListenerArn></member></Listeners>",
		"DescribeRules": "<Rules><member><Actions><member><TargetGroupArn>" + group +
			"</TargetGroupArn></member></Actions></member></Rules>",
		"DescribeTags": "<TagDescriptions><member><ResourceArn>" + group + "</ResourceArn><Tags><member>" +
			"<Key>ingress.k8s.aws/resource</Key><Value>shop/web-web-stable:80</Value></member></Tags></member></TagDescriptions>",
	}[action])
}

func emptyAccount(w http.ResponseWriter, r *http.Request) {
	if action := r.FormValue("Action"); action == "DescribeLoadBalancers" {
		fmt.Fprintf(w, "<%[1]sResponse><%[1]sResult></%[1]sResult></%[1]sResponse>", action)
		return
	}
	refusing(http.StatusBadRequest, "LoadBalancerNotFound")(w, r)
}

// refusing words each refusal anew, as AWS does with the name of the session.
func refusing(status int, code string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(status)
		fmt.Fprintf(w, "<ErrorResponse><Error><Code>%s</Code><Message>for %s</Message></Error></ErrorResponse>", code, r.RemoteAddr)
	}
}

// agent fails as a source of container credentials does.
func agent(status int, code string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		fmt.Fprintf(w, `{"code": %q, "message": "no"}`, code)
	}
}

func unreachable(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

var (
	denied    = refusing(http.StatusForbidden, "AccessDenied")
	throttled = refusing(http.StatusBadRequest, "Throttling")
	down      = refusing(http.StatusServiceUnavailable, "ServiceUnavailable")
)

// aws stands in for the load balancing API, on loopback.
type aws struct {
	handler atomic.Pointer[http.HandlerFunc]
	calls   atomic.Int64
}

// startAWS must be called outside the bubble, whose clock stands still while a connection is open.
// In env, URL stands for its address. Never name a role there: the SDK's client for STS ignores AWS_ENDPOINT_URL.
func startAWS(t *testing.T, handler http.HandlerFunc, env ...string) *aws {
	a := &aws{}
	a.handler.Store(&handler)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		a.calls.Add(1)
		w.Header().Set("Connection", "close")
		(*a.handler.Load())(w, r)
	}))
	t.Cleanup(server.Close)
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "") // This has it restored.
			_ = os.Unsetenv(name)
		}
	}
	for _, variable := range append([]string{
		"AWS_ENDPOINT_URL=" + server.URL, "AWS_EC2_METADATA_DISABLED=true", "AWS_ACCESS_KEY_ID=dummy", "AWS_SECRET_ACCESS_KEY=dummy",
		"AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
	}, env...) {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, strings.ReplaceAll(value, "URL", server.URL))
	}
	return a
}

func runWithAWS(t *testing.T, mode elb.Mode, host string, test func(t *testing.T, c *enginetest.Cluster)) {
	runWithCredentials(t, mode, nil, host, test)
}

// runWithCredentials takes the credentials from a source, or without one the dummy keys.
func runWithCredentials(
	t *testing.T, mode elb.Mode, source sdk.CredentialsProvider, host string, test func(t *testing.T, c *enginetest.Cluster),
) {
	client := elb.New(8)
	client.Mode, client.Credentials = mode, source
	enginetest.Run(t, enginetest.Options{Routers: config.Routers(client)}, func(t *testing.T, c *enginetest.Cluster) {
		addApp(c, "web", host)
		test(t, c)
	})
}

func addApp(c *enginetest.Cluster, name, host string) {
	c.Put(enginetest.Ingress(name, name), enginetest.Bindings(name))
	c.Patch("ingresses/"+name, fmt.Sprintf("{metadata: {creationTimestamp: %q}, status: {loadBalancer: {ingress: [{hostname: %q}]}}}",
		time.Now().Format(time.RFC3339), host))
	c.AddRollout(name, "alb: {ingress: "+name+"}")
}

// goesOn takes a step, and reports whether the controller may go past it once the wait is over.
func goesOn(c *enginetest.Cluster, name string, weight int32, wait time.Duration) bool {
	c.Step(name, weight)
	kubetest.Advance(wait)
	return c.MustReconcile(name, weight) != engine.NotVerified
}

func warnings(c *enginetest.Cluster) (lines []string) {
	for line := range strings.Lines(c.Log()) {
		if strings.Contains(line, "[WARN]") {
			lines = append(lines, line)
		}
	}
	return lines
}

func TestOnlyAnAWSThatCanBeAskedHoldsAStepUnlessTheFlagInsists(t *testing.T) {
	podIdentity := []string{"AWS_CONTAINER_CREDENTIALS_FULL_URI=URL"}
	for name, test := range map[string]struct {
		aws  http.HandlerFunc
		env  []string
		host string
		// cause is in the one warning. Without it, the step must be held.
		cause string
	}{
		"a missing profile":     {frozenAWS, []string{"AWS_PROFILE=absent"}, webHost, "loading the AWS configuration"},
		"access is denied":      {denied, nil, webHost, "AccessDenied"},
		"unknown keys":          {refusing(http.StatusForbidden, "InvalidClientTokenId"), nil, webHost, "InvalidClientTokenId"},
		"the pod has no role":   {agent(http.StatusBadRequest, "NoRole"), podIdentity, webHost, "no credentials: NoRole"},
		"no route":              {unreachable, nil, webHost, "request send failed"},
		"another account":       {emptyAccount, nil, webHost, "no application load balancer of that name"},
		"no region":             {frozenAWS, nil, "lb.example.com", "AWS_REGION is not set"},
		"no address":            {frozenAWS, nil, "", "no load balancer yet"},
		"nothing is applied":    {frozenAWS, nil, webHost, ""},
		"throttled":             {throttled, nil, webHost, ""},
		"down":                  {down, nil, webHost, ""},
		"credentials throttled": {agent(http.StatusTooManyRequests, "ThrottlingException"), podIdentity, webHost, ""},
		"credentials down":      {agent(http.StatusInternalServerError, "InternalServerException"), podIdentity, webHost, ""},
	} {
		t.Run(name, func(t *testing.T) {
			startAWS(t, test.aws, test.env...)
			var source sdk.CredentialsProvider
			if url := os.Getenv("AWS_CONTAINER_CREDENTIALS_FULL_URI"); url != "" { // The SDK would prefer the dummy keys.
				source = endpointcreds.New(url, func(o *endpointcreds.Options) { o.Retryer = sdk.NopRetryer{} })
			}
			runWithCredentials(t, elb.Always, source, test.host, func(t *testing.T, c *enginetest.Cluster) {
				if goesOn(c, "web", 20, time.Minute) {
					t.Error("the step goes on, although the flag insists")
				}
			})
			runWithCredentials(t, elb.Auto, source, test.host, func(t *testing.T, c *enginetest.Cluster) {
				kubetest.Advance(time.Minute) // A new Ingress is given time.
				if got := goesOn(c, "web", 20, 6*time.Minute); got != (test.cause != "") {
					t.Fatalf("the step goes on: %t", got)
				}
				if test.cause == "" {
					return
				}
				if !goesOn(c, "web", 40, 0) {
					t.Error("the next step waits")
				}
				if told := warnings(c); len(told) != 1 || !strings.Contains(told[0], test.cause) {
					t.Errorf("want one warning with %q, got %q", test.cause, told)
				}
			})
		})
	}
}

func TestOnceAWSHasAnsweredOnlyADenialLetsAStepGoOn(t *testing.T) {
	for name, later := range map[string]http.HandlerFunc{"no route": unreachable, "deleted": emptyAccount, "denied": denied} {
		t.Run(name, func(t *testing.T) {
			aws := startAWS(t, frozenAWS)
			runWithAWS(t, elb.Auto, webHost, func(t *testing.T, c *enginetest.Cluster) {
				goesOn(c, "web", 20, time.Minute)
				aws.handler.Store(&later)
				if got := goesOn(c, "web", 40, time.Minute); got != (name == "denied") {
					t.Errorf("the step goes on: %t", got)
				}
				if albs := rollout.ALBs(c.Rollout("web")); albs[0].LoadBalancer.FullName != "web/1" {
					t.Errorf("status.albs is %v", albs)
				}
			})
		})
	}
}

func TestALoadBalancerInAnotherAccountLeavesTheOthersVerifiedAndANewOneGetsTimeToShow(t *testing.T) {
	startAWS(t, frozenAWS)
	runWithAWS(t, elb.Auto, webHost, func(t *testing.T, c *enginetest.Cluster) {
		addApp(c, "cart", "cart-1.us-east-1.elb.amazonaws.com")
		if goesOn(c, "cart", 20, 20*time.Second) {
			t.Error("the step goes on while the load balancer may still be on its way")
		}
		if cart, web := goesOn(c, "cart", 20, time.Minute), goesOn(c, "web", 20, time.Minute); !cart || web {
			t.Errorf("cart goes on: %t, and web: %t", cart, web)
		}
	})
}

func TestCredentialsThatArriveLaterAreUsed(t *testing.T) {
	startAWS(t, frozenAWS)
	var arrived atomic.Bool
	source := sdk.CredentialsProviderFunc(func(context.Context) (sdk.Credentials, error) {
		if !arrived.Load() {
			return sdk.Credentials{}, errors.New("the pod has no role")
		}
		return sdk.Credentials{AccessKeyID: "dummy", SecretAccessKey: "dummy"}, nil
	})
	runWithCredentials(t, elb.Auto, source, webHost, func(t *testing.T, c *enginetest.Cluster) {
		if !goesOn(c, "web", 20, time.Second) {
			t.Error("the step waits without credentials")
		}
		arrived.Store(true)
		kubetest.Advance(time.Minute)
		if albs := rollout.ALBs(c.Rollout("web")); albs[0].LoadBalancer.FullName != "web/1" || goesOn(c, "web", 40, time.Minute) {
			t.Errorf("AWS is not used, and status.albs is %v", albs)
		}
	})
}

func TestCredentialsThatExpireLetAStepGoOnOnlyIfTheirSourceRefusesNewOnes(t *testing.T) {
	for name, later := range map[string]http.HandlerFunc{
		"refused": agent(http.StatusBadRequest, "NoRole"), "no route": unreachable,
		"throttled": agent(http.StatusTooManyRequests, "ThrottlingException"),
		"down":      agent(http.StatusInternalServerError, "InternalServerException"),
	} {
		t.Run(name, func(t *testing.T) {
			aws := startAWS(t, frozenAWS)
			renewal := endpointcreds.New(os.Getenv("AWS_ENDPOINT_URL"), func(o *endpointcreds.Options) { o.Retryer = sdk.NopRetryer{} })
			var given atomic.Bool
			source := sdk.CredentialsProviderFunc(func(ctx context.Context) (sdk.Credentials, error) {
				if given.Swap(true) {
					return renewal.Retrieve(ctx)
				}
				return sdk.Credentials{AccessKeyID: "dummy", SecretAccessKey: "dummy", CanExpire: true, Expires: time.Now().Add(2 * time.Minute)}, nil
			})
			runWithCredentials(t, elb.Auto, source, webHost, func(t *testing.T, c *enginetest.Cluster) {
				if goesOn(c, "web", 20, time.Minute) {
					t.Fatal("the step goes on while AWS applies nothing")
				}
				aws.handler.Store(&later)
				kubetest.Advance(2 * time.Minute)
				if got := goesOn(c, "web", 40, time.Minute); got != (name == "refused") {
					t.Errorf("the step goes on: %t, with the warnings %q", got, warnings(c))
				}
			})
		})
	}
}

func TestWithoutAWSTheLoadBalancerThatAnOldControllerLeftIsKept(t *testing.T) {
	for _, mode := range []elb.Mode{elb.Auto, elb.Always, elb.Never} {
		aws := startAWS(t, denied)
		runWithAWS(t, mode, webHost, func(t *testing.T, c *enginetest.Cluster) {
			c.Patch("rollouts/web", "status: {alb: {loadBalancer: {name: web, arn: theirs}}}")
			goesOn(c, "web", 20, time.Minute)
			status := c.Rollout("web").Status.ALB
			if status.Ingress != "web" || status.LoadBalancer.ARN != "theirs" || status.CanaryTargetGroup.FullName != "web-canary/1" {
				t.Errorf("with %s, status.alb is %v", mode, status)
			}
		})
		if asked := aws.calls.Load() > 0; asked == (mode == elb.Never) {
			t.Errorf("with %s, AWS is asked: %t", mode, asked)
		}
	}
}

func TestWithoutAWSTheStableTargetGroupGetsTimeAfterAPromotion(t *testing.T) {
	hidesTargets := func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("Action") == "DescribeTargetHealth" {
			denied(w, r)
		} else {
			frozenAWS(w, r)
		}
	}
	for name, test := range map[string]struct {
		mode elb.Mode
		aws  http.HandlerFunc
	}{
		"denied": {elb.Auto, denied}, "another account": {elb.Auto, emptyAccount},
		"only the targets are denied": {elb.Auto, hidesTargets}, "turned off": {elb.Never, frozenAWS},
	} {
		t.Run(name, func(t *testing.T) {
			startAWS(t, test.aws)
			runWithAWS(t, test.mode, webHost, func(t *testing.T, c *enginetest.Cluster) {
				kubetest.Advance(time.Minute)
				goesOn(c, "web", 80, time.Second)
				c.Patch("rollouts/web", fmt.Sprintf(`status: {conditions: [{type: Completed, status: "True", lastTransitionTime: %q}]}`,
					time.Now().Format(time.RFC3339)))
				c.Promote("web")
				c.MustReconcile("web", 0)
				for _, after := range []struct {
					wait   time.Duration
					weight int64
				}{{13 * time.Second, 80}, {10 * time.Second, 0}} {
					kubetest.Advance(after.wait)
					c.MustReconcile("web", 0)
					if weight := c.ALBWeight("web", "web"); weight != after.weight {
						t.Errorf("the canary's side has weight %d, not %d", weight, after.weight)
					}
				}
				if told := strings.Count(strings.Join(warnings(c), ""), "cannot be asked"); told > 1 || (told == 0) != (test.mode == elb.Never) {
					t.Errorf("the warnings are %q", warnings(c))
				}
			})
		})
	}
}

func TestARolloutWithoutALBNeverLooksForCredentials(t *testing.T) {
	startAWS(t, frozenAWS)
	var searches atomic.Int64
	client := elb.New(8)
	client.Credentials = sdk.CredentialsProviderFunc(func(context.Context) (sdk.Credentials, error) {
		searches.Add(1)
		return sdk.Credentials{AccessKeyID: "dummy", SecretAccessKey: "dummy"}, nil
	})
	enginetest.Run(t, enginetest.Options{Routers: config.Routers(client)}, func(t *testing.T, c *enginetest.Cluster) {
		c.Put(enginetest.VirtualService("mesh", "mesh"))
		c.AddRollout("mesh", "istio: {virtualService: {name: mesh}}")
		goesOn(c, "mesh", 20, time.Minute)
		without := searches.Load()
		addApp(c, "web", webHost)
		goesOn(c, "web", 20, time.Minute)
		if without > 0 || searches.Load() == 0 {
			t.Errorf("there were %d searches without an ALB, and %d with one", without, searches.Load())
		}
	})
}
