package toy_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/config"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/elb"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/enginetest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/kube/kubetest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/routertest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/routertest/toy"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// routers has the one line that adds a router.
func routers(aws *elb.Client) []traffic.Definition {
	return append(config.Routers(aws), toy.Definition())
}

func TestContract(t *testing.T) {
	routertest.Routers = routers(nil)
	routertest.Run(t)
}

func run(t *testing.T, aws *elb.Client, block string, test func(t *testing.T, c *enginetest.Cluster)) {
	enginetest.Run(t, enginetest.Options{Routers: routers(aws)}, func(t *testing.T, c *enginetest.Cluster) {
		c.Put(enginetest.Ingress("web", "web"), enginetest.Bindings("web"), `{apiVersion: toy.example.com/v1, kind: Split,
			metadata: {name: web},
			spec: {rules: [{name: main, backends: [{service: web-stable, weight: 100}, {service: web-canary, weight: 0}]}]}}`)
		c.AddRollout("web", block)
		test(t, c)
	})
}

// answer plays the Split's controller. An empty message accepts.
func answer(c *enginetest.Cluster, message string) {
	generation := resource.Int(c.Get("splits/web"), "metadata", "generation")
	c.Patch("splits/web", fmt.Sprintf("status: {observedGeneration: %d, error: %q}", generation, message))
	synctest.Wait()
}

func canaryWeight(c *enginetest.Cluster) int64 {
	return resource.Int(resource.List(resource.List(c.Get("splits/web"), "spec", "rules")[0], "backends")[1], "weight")
}

// want checks the condition, and then the answer to the reconcile that a change of it brings.
func want(t *testing.T, c *enginetest.Cluster, weight int32, reason string) {
	t.Helper()
	kubetest.Advance(100 * time.Millisecond) // The write may have met a conflict with the controller's.
	condition := c.Condition("web")
	if verdict := c.MustReconcile("web", weight); condition.Reason != reason || (verdict == engine.Verified) != (reason == "Verified") {
		t.Errorf("weight %d is %s with the condition %s (%s), not %s", weight, verdict, condition.Reason, condition.Message, reason)
	}
}

func TestEachAnswerReachesTheConditionByWatch(t *testing.T) {
	run(t, nil, "toy: {split: web}", func(t *testing.T, c *enginetest.Cluster) {
		c.Step("web", 20)
		want(t, c, 20, "Verifying")
		answer(c, "no such port")
		want(t, c, 20, "Rejected")
		if condition := c.Condition("web"); condition.Status != "False" || !strings.Contains(condition.Message, "no such port") {
			t.Errorf("the condition is %+v", condition)
		}
		answer(c, "")
		want(t, c, 20, "Verified")
		kubetest.Advance(time.Second)
		c.Step("web", 40)
		want(t, c, 40, "Verifying")
	})
}

func TestAloneItLeavesTheALBStatusAndHoldsNoPromotion(t *testing.T) {
	for name, patch := range map[string]string{
		"alone": "{}",
		"beside a built-in alb block": `{spec: {strategy: {canary: {trafficRouting: {alb: {ingress: web, servicePort: 80}}}}},
			status: {alb: {ingress: web, canaryTargetGroup: {name: theirs, arn: theirs}}}}`,
	} {
		t.Run(name, func(t *testing.T) {
			run(t, nil, "toy: {split: web}", func(t *testing.T, c *enginetest.Cluster) {
				c.Patch("rollouts/web", patch)
				before := rollout.ALBs(c.Rollout("web"))
				c.Step("web", 80)
				answer(c, "")
				kubetest.Advance(time.Minute)
				c.Promote("web")
				c.MustReconcile("web", 0)
				if weight := canaryWeight(c); weight != 0 {
					t.Errorf("after the promotion, the canary's side has weight %d", weight)
				}
				kubetest.Advance(time.Minute)
				if after := rollout.ALBs(c.Rollout("web")); !slices.Equal(before, after) || len(c.Requests("patch ingresses/.*")) > 0 {
					t.Errorf("status.alb went from %v to %v, with %q", before, after, c.Requests("patch .*"))
				}
			})
		})
	}
}

func TestBesideALBAWeightIsVerifiedOnlyWhenBothAgree(t *testing.T) {
	shown := fakeAWS(t)
	run(t, elb.New(1000), "alb: {ingress: web}, toy: {split: web}", func(t *testing.T, c *enginetest.Cluster) {
		c.Patch("ingresses/web", "status: {loadBalancer: {ingress: [{hostname: "+host+"}]}}")
		c.Step("web", 20)
		answer(c, "")
		kubetest.Advance(2 * time.Second)
		want(t, c, 20, "Verifying")
		shown.Store(20)
		kubetest.Advance(2 * time.Second)
		want(t, c, 20, "Verified")

		shown.Store(40)
		c.Step("web", 40)
		kubetest.Advance(2 * time.Second)
		want(t, c, 40, "Verifying")
		answer(c, "")
		kubetest.Advance(2 * time.Second)
		want(t, c, 40, "Verified")
		if albs := rollout.ALBs(c.Rollout("web")); len(albs) != 1 || albs[0].LoadBalancer.Name != "web" {
			t.Errorf("status.albs is %v", albs)
		}
	})
}

const host = "web-1.us-east-1.elb.amazonaws.com"

// fakeAWS serves one load balancer on loopback, and returns the canary weight that it shows.
// Call it outside the bubble, whose clock stands still while a connection is open.
func fakeAWS(t *testing.T) *atomic.Int64 {
	const arn = "arn:aws:elasticloadbalancing:us-east-1:123456789012:"
	var shown atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var groups, tags string
		canary := shown.Load()
		for service, weight := range map[string]int64{"web-stable": 100 - canary, "web-canary": canary} {
			group := arn + "targetgroup/" + service + "/1"
			groups += fmt.Sprintf("<member><TargetGroupArn>%s</TargetGroupArn><Weight>%d</Weight></member>", group, weight)
			tags += "<member><ResourceArn>" + group + "</ResourceArn><Tags><member><Key>ingress.k8s.aws/resource</Key>" +
				"<Value>shop/web-" + service + ":80</Value></member></Tags></member>"
		}
		action := r.FormValue("Action")
		result := map[string]string{
			"DescribeLoadBalancers": "<LoadBalancers><member><Type>application</Type><DNSName>" + host + "</DNSName>" +
				"<LoadBalancerArn>" + arn + "loadbalancer/app/web/1</LoadBalancerArn></member></LoadBalancers>",
			"DescribeListeners": "<Listeners><member><ListenerArn>listener</ListenerArn></member></Listeners>",
			"DescribeRules": "<Rules><member><Conditions><member><Field>path-pattern</Field><Values><member>/web</member></Values>" +
				"</member></Conditions><Actions><member><ForwardConfig><TargetGroups>" + groups + "</TargetGroups></ForwardConfig>" +
				"</member></Actions></member></Rules>",
			"DescribeTags": "<TagDescriptions>" + tags + "</TagDescriptions>",
		}[action]
		w.Header().Set("Connection", "close")
		fmt.Fprintf(w, "<%[1]sResponse><%[1]sResult>%[2]s</%[1]sResult></%[1]sResponse>", action, result)
	}))
	t.Cleanup(server.Close)
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL": server.URL, "AWS_ENDPOINT_URL_ELASTIC_LOAD_BALANCING_V2": server.URL,
		"AWS_IGNORE_CONFIGURED_ENDPOINT_URLS": "false", "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_ACCESS_KEY_ID": "dummy", "AWS_SECRET_ACCESS_KEY": "dummy", "AWS_PROFILE": "",
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	} {
		t.Setenv(name, value)
	}
	return &shown
}
