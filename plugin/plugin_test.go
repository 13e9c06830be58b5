package plugin

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"github.com/argoproj/argo-rollouts/utils/plugin/types"
	"github.com/hashicorp/go-hclog"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine"
)

func releasing() *v1alpha1.Rollout {
	ro := &v1alpha1.Rollout{Status: v1alpha1.RolloutStatus{StableRS: "old", CurrentPodHash: "new"}}
	ro.Spec.Strategy.Canary = &v1alpha1.CanaryStrategy{Steps: []v1alpha1.CanaryStep{{SetWeight: new(int32(20))}}}
	return ro
}

func TestAPanicIsAnErrorForSetWeightAndNothingForTheOtherCalls(t *testing.T) {
	logger := hclog.SetDefault(hclog.NewNullLogger())
	t.Cleanup(func() { hclog.SetDefault(logger) })
	for name, connect := range map[string]func() (*engine.Engine, error){
		"while connecting": func() (*engine.Engine, error) { panic("broken") },
		"in the engine":    func() (*engine.Engine, error) { return &engine.Engine{}, nil }, // Its maps are nil.
	} {
		t.Run(name, func(t *testing.T) {
			r, ro := &router{connect: connect, timeout: time.Minute}, releasing()
			verified, verifyErr := r.VerifyWeight(ro, 20, nil)
			for _, err := range []types.RpcError{verifyErr, r.UpdateHash(ro, "new", "old", nil), r.RemoveManagedRoutes(ro)} {
				if err.HasError() {
					t.Errorf("a call that must not fail gave %v", err)
				}
			}
			if err := r.SetWeight(ro, 20, nil); !strings.Contains(err.ErrorString, "internal error in Lanekeeper") {
				t.Errorf("SetWeight gave %q", err.ErrorString)
			}
			if verified == types.Verified || r.engine != nil && verified != types.NotVerified {
				t.Errorf("VerifyWeight gave %v during a release", verified)
			}
			ro.Status.Abort = true
			if verified, _ := r.VerifyWeight(ro, 0, nil); verified != types.NotImplemented {
				t.Errorf("VerifyWeight gave %v during an abort", verified)
			}
		})
	}
}

func TestAFailureToConnectIsTriedAgainAndShownOnOneLine(t *testing.T) {
	attempts := 0
	r := &router{timeout: time.Minute, connect: func() (*engine.Engine, error) {
		attempts++
		return nil, errors.New("100% down\nreally")
	}}
	for want := 1; want <= 2; want++ {
		if err := r.SetWeight(releasing(), 20, nil); err.ErrorString != "100 percent down. really" || attempts != want {
			t.Errorf("call %d gave %q after %d attempts", want, err.ErrorString, attempts)
		}
	}
}
