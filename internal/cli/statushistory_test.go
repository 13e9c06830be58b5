package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/yaml"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/config"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/enginetest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/history"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/kube/kubetest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

var statusWeb = []string{"status", "web"}

func signInAs(c *enginetest.Cluster, user string) {
	c.Mutate(func(object resource.Object) {
		if object["kind"] == "SelfSubjectReview" {
			object["status"] = resource.Object{"userInfo": resource.Object{"username": user}}
		}
	})
}

// putEvent stores an event as client-go names it.
func putEvent(c *enginetest.Cluster, rollout string, at time.Time, reason, message string) {
	c.Put(fmt.Sprintf(`{apiVersion: v1, kind: Event, metadata: {name: %[1]s.%[2]x}, involvedObject: {kind: Rollout, name: %[1]s},
  lastTimestamp: %[3]q, reason: %[4]s, message: %[5]q}`, rollout, at.UnixNano(), at.Format(time.RFC3339), reason, message))
}

func readHistory(t *testing.T) []history.Entry {
	t.Helper()
	var result struct{ Rollouts []rowWithHistory }
	out := expectRun(t, 0, append(statusWeb, "-o", "json"), `"wantedWeight"`)
	if err := json.Unmarshal([]byte(out), &result); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return result.Rollouts[0].History
}

func TestTheHistoryHasTheUserAndReasonOfAnAbortAsText(t *testing.T) {
	midUpdate(t, func(t *testing.T, c *enginetest.Cluster) {
		signInAs(c, "ana\x1b[2J")
		expectRun(t, 0, append(abortWeb, "--reason", "5xx\x1b[2J\r\n\"%s\". Updated é"))
		out := expectRun(t, 0, statusWeb, `(?s)^NAME.*\nweb +Aborted.*\n\nTIME.*\(step 1/2 of revision new\).*added route beta.*`+
			`Aborted with lanekeeper abort by ana\\x1b\[2J, reason "5xx\\x1b\[2J\\r\\n\\"%s\\". Updated é"\n`+
			` +Updated Ingress shop/web \(abort\): [^\n]*canary 20 -> [^\n]*canary 0; removed route beta\n +Updated VirtualService`)
		if strings.ContainsAny(out, "\x1b\r") {
			t.Errorf("it printed %q", out)
		}
		expectRun(t, 0, append(abortWeb, "--reason", strings.Repeat("é", 5000)), "already aborted")
		if entries := readHistory(t); len(entries) != 3 || strings.Count(entries[2].Message, "é") != 1000 {
			t.Errorf("a later reason should be kept, and cut: %v", entries)
		}
	})
}

func TestNeitherTheUserNorTheEventDelaysOrStopsAnAbort(t *testing.T) {
	for request, want := range map[string]string{"create selfsubjectreviews": "by an unknown user", "create events.*": "step 1/2"} {
		midUpdate(t, func(t *testing.T, c *enginetest.Cluster) {
			begun := time.Now()
			c.Intercept(request, func(ctx context.Context, r kubetest.Request, serve func() error) error {
				expectWeights(t, c, 0, 0)
				return kubetest.Hang(ctx, r, serve)
			})
			expectRun(t, 0, abortWeb, "gets no traffic")
			if took := time.Since(begun); took > 6*time.Second {
				t.Errorf("it took %s", took)
			}
			expectRun(t, 0, statusWeb, want)
		})
	}
}

func TestTheHistoryIsInOrderWithinASecondAndAFightHidesNoStep(t *testing.T) {
	midUpdate(t, func(t *testing.T, c *enginetest.Cluster) {
		start := time.Now().Truncate(time.Second).Add(time.Second)
		for i := 40; i > 0; i-- {
			putEvent(c, "web", start.Add(time.Duration(i)*time.Millisecond), "TrafficRouted", fmt.Sprintf("Updated it (repair): %d", i))
		}
		putEvent(c, "web", start, "RolloutStepCompleted", "no change of traffic")
		putEvent(c, "api", start, "TrafficRouted", "another Rollout's")
		entries := readHistory(t)
		if len(entries) != 41 || !strings.HasSuffix(entries[1].Message, ": 1") || !strings.HasSuffix(entries[40].Message, ": 40") {
			t.Errorf("the history is %v", entries)
		}
		expectRun(t, 0, statusWeb, `(?s)step 1/2.*\.026  [^\n]*: 26\n.*: 40\nThese are 16 of 41 events`)
	})
}

func TestStatusShowsTheStateWhenItMayNotListEvents(t *testing.T) {
	midUpdate(t, func(t *testing.T, c *enginetest.Cluster) {
		c.Intercept("list events", kubetest.Forbid)
		expectRun(t, 0, statusWeb, "web +Updating", "warning: no history: .*user who may")
	})
}

func TestAbortAllTakesEveryNamespaceOnlyFromItsFlag(t *testing.T) {
	t.Setenv("LANEKEEPER_ALL_NAMESPACES", "true")
	t.Setenv("LANEKEEPER_REASON", "of last week")
	midUpdate(t, func(t *testing.T, c *enginetest.Cluster) {
		expectRun(t, 0, []string{"abort", "--all", "-n", "other"}, "No update is in progress in namespace other")
		expectRun(t, 1, []string{"abort", "-A"}, "name or --all")
		expectRun(t, 1, []string{"abort", "web", "-A"}, "cannot be named with -A")
		expectWeights(t, c, 20, 20)
		t.Setenv("LANEKEEPER_NAMESPACE", "other")
		expectRun(t, 0, []string{"abort", "--all", "-A"}, "Rollout shop/web: set status.abort")
		expectWeights(t, c, 0, 0)
		if events := fmt.Sprint(c.Events("Normal")); strings.Contains(events, "last week") {
			t.Errorf("the events are %s", events)
		}
	})
}

func TestAbortOfAPromotedRevisionSaysHowToRollBack(t *testing.T) {
	midUpdate(t, func(t *testing.T, c *enginetest.Cluster) {
		c.Promote("web")
		expectRun(t, 0, abortWeb, "revert the change in Git", "kubectl argo rollouts undo web -n shop\n")
	})
}

func TestTheOnCallRoleCoversTheKindsOfEveryRouter(t *testing.T) {
	var role rbacv1.ClusterRole
	text, err := os.ReadFile("../../deploy/on-call/role.yaml")
	if err != nil || yaml.UnmarshalStrict(text, &role) != nil {
		t.Fatalf("the role is missing or does not decode: %v", err)
	}
	for _, kind := range (config.Loader{}).Kinds() {
		group, _, _ := strings.Cut(kind.APIVersion, "/")
		for _, verb := range []string{"get", "list", "watch", "patch"} {
			if !slices.ContainsFunc(role.Rules, func(rule rbacv1.PolicyRule) bool {
				return slices.Contains(rule.APIGroups, group) && slices.Contains(rule.Resources, kind.Resource) && slices.Contains(rule.Verbs, verb)
			}) {
				t.Errorf("it may not %s %s", verb, kind.Resource)
			}
		}
	}
}
