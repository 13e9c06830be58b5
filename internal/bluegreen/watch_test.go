package bluegreen

import (
	"testing"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

func version(uid, stable, current string) resource.Object {
	return resource.Object{
		"metadata": resource.Object{"namespace": "shop", "name": "web", "uid": uid},
		"status":   resource.Object{"stableRS": stable, "currentPodHash": current, "blueGreen": resource.Object{checkpointField: true}},
	}
}

func TestOnlyARevisionThatArrivesUnderACheckpointIsAnHeir(t *testing.T) {
	v2, v3 := version("a", "v1", "v2"), version("a", "v1", "v3")
	for name, c := range map[string]struct {
		versions []resource.Object
		heir     string
	}{
		"inherited":                {[]resource.Object{v2, v3}, "v3"},
		"and changed since":        {[]resource.Object{v2, v3, v3}, "v3"},
		"and passed on":            {[]resource.Object{v2, v3, version("a", "v1", "v4")}, "v4"},
		"cleared, then earned":     {[]resource.Object{v2, v3, nil, v3}, ""},
		"deleted":                  {[]resource.Object{v2, v3, nil}, ""},
		"first seen with it":       {[]resource.Object{v3, v3}, ""},
		"earned during a gap":      {[]resource.Object{nil, v3}, ""},
		"promoted during a gap":    {[]resource.Object{v2, version("a", "v2", "v3")}, ""},
		"made anew during the gap": {[]resource.Object{v2, version("b", "v1", "v3")}, ""},
	} {
		seen := inheritances{heirs: map[traffic.Ref]revision{}}
		var before resource.Object
		for _, now := range c.versions {
			seen.observe(before, now)
			before = now
		}
		if heir := seen.heir(traffic.RefOf(traffic.Rollout, v2)); heir.hash != c.heir {
			t.Errorf("%s: the heir is %q, want %q", name, heir.hash, c.heir)
		}
	}
}

func TestACheckpointThatSkipsNoGateIsLeftAlone(t *testing.T) {
	heir := revision{hash: "new"}
	if !inherited(&newScene(checkpoint).Rollout, heir) {
		t.Error("an heir that needs approval keeps its checkpoint")
	}
	if automatic := newScene(checkpoint, func(s *scene) { s.strategy.AutoPromotionEnabled = nil }); inherited(&automatic.Rollout, heir) {
		t.Error("an heir with no pause and no analysis loses its checkpoint")
	}
}
