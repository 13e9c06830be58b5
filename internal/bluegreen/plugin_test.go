package bluegreen

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/kube"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/kube/kubetest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

// approved is the Rollout web, whose second revision has passed its preview.
const approved = `
apiVersion: v1
kind: Service
metadata: {name: web-active}
spec: {selector: {rollouts-pod-template-hash: v1}}
---
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: web, uid: web, annotations: {rollout.argoproj.io/revision: "2"}}
spec: {strategy: {blueGreen: {activeService: web-active, previewReplicaCount: 1, autoPromotionEnabled: false}}}
status: {stableRS: v1, currentPodHash: v2, blueGreen: {activeSelector: v1, scaleUpPreviewCheckPoint: true}}`

func replicaSet(hash string, number int) string {
	return fmt.Sprintf(`
apiVersion: apps/v1
kind: ReplicaSet
metadata:
  name: web-%[1]s
  labels: {rollouts-pod-template-hash: %[1]s}
  annotations: {rollout.argoproj.io/revision: "%[2]d"}
  ownerReferences: [{uid: web, controller: true}]`, hash, number)
}

func newServer(t *testing.T) *kubetest.Server {
	t.Helper()
	return kubetest.NewServer(t, approved, replicaSet("v1", 1), replicaSet("v2", 2))
}

func runInPlugin(t *testing.T, server *kubetest.Server) {
	t.Helper()
	controller := func(context.Context) (string, string, error) { return "", kubetest.Namespace, nil }
	go RunInPlugin(t.Context(), server.Client(t.Context(), kube.Options{}), controller, false, hclog.NewNullLogger())
	synctest.Wait()
}

// begin does what the controller does for a pod template before the write that the policy refuses.
func begin(server *kubetest.Server, hash string, number int) {
	server.Put(replicaSet(hash, number))
	server.Patch("rollouts/web", fmt.Sprintf(`metadata: {annotations: {rollout.argoproj.io/revision: "%d"}}`, number))
	synctest.Wait()
}

func expectCleared(t *testing.T, server *kubetest.Server, want bool) {
	t.Helper()
	if got := lacksCheckpoint(server.Get("rollouts/web")); got != want {
		t.Errorf("the checkpoint is cleared: %t, want %t", got, want)
	}
}

func TestTheCheckpointGoesBeforeTheStatusNamesTheNextRevision(t *testing.T) {
	for name, c := range map[string]struct {
		patch, hash string
		number      int
		cleared     bool
	}{
		"a new revision":                 {`{}`, "v3", 3, true},
		"during a full promotion":        {`status: {promoteFull: true}`, "v3", 3, true},
		"while the last is active":       {`status: {blueGreen: {activeSelector: v2}}`, "v3", 3, true},
		"a return to stable":             {`{}`, "v1", 3, false},
		"the same revision, renumbered":  {`{}`, "v2", 4, false},
		"an old number that Git puts in": {`{}`, "v0", 1, false},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				server := newServer(t)
				server.Patch("rollouts/web", c.patch)
				runInPlugin(t, server)
				expectCleared(t, server, false)
				begin(server, c.hash, c.number)
				expectCleared(t, server, c.cleared)
			})
		})
	}
}

func TestWithoutThePolicyTheCheckpointGoesAfterTheStatusNamesTheNextRevision(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := newServer(t)
		runInPlugin(t, server)
		server.Patch("rollouts/web", `status: {currentPodHash: v3}`)
		synctest.Wait()
		expectCleared(t, server, true)
	})
}

func TestThePluginsGuardOutlastsAFailedListAndAFailedWrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := newServer(t)
		server.Intercept("list rollouts", kubetest.Once(kubetest.Fail))
		server.Intercept("patch rollouts/web/status", kubetest.Once(kubetest.Fail))
		runInPlugin(t, server)
		begin(server, "v3", 3)
		expectCleared(t, server, false)
		kubetest.Advance(restartDelay + time.Second)
		expectCleared(t, server, true)
	})
}

func TestARolloutWithoutACheckpointCostsNoRequestAndIsNotKept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := newServer(t)
		set := func(checkpoint bool) {
			server.Patch("rollouts/web", fmt.Sprintf(`status: {blueGreen: {scaleUpPreviewCheckPoint: %t}}`, checkpoint))
			synctest.Wait()
		}
		set(false)
		runInPlugin(t, server)
		begin(server, "v3", 3)
		if got := server.Requests(".*"); !slices.Equal(got, []string{"list rollouts", "watch rollouts"}) {
			t.Errorf("the requests were %q", got)
		}

		var kept []bool
		see := func(_, now resource.Object) { kept = append(kept, now != nil) }
		go func() {
			_ = server.Client(t.Context(), kube.Options{}).FollowRollouts(t.Context(), kube.Followed{Skip: lacksCheckpoint}, func() {}, see)
		}()
		synctest.Wait()
		set(true) // The guard clears it again.
		if !slices.Equal(kept, []bool{true, false}) {
			t.Errorf("the Rollout was kept at its changes: %v", kept)
		}
	})
}
