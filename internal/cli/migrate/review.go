package migrate

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/manifest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/preview"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/config"
	argo "github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// Review plans each Rollout that has moved to the plugin, and returns a warning for each thing that the plugin would
// refuse. It skips objects that the input lacks, and those that overlays define more than once.
func Review(ctx context.Context, objects, moved []manifest.Object) (warnings []string) {
	files := preview.NewFiles(objects, "")
	files.AssumeServices()
	for _, found := range moved {
		ro, err := argo.Decode(found.Object)
		if err != nil || newRollout(found.Object, Options{}).patch {
			continue
		}
		cfg, err := config.LoaderFor(ro).Load(ro)
		if err != nil {
			continue // Rewrite has said so.
		}
		outcome := preview.NewStore(files).Play(ctx, cfg, preview.AtWeight(ro, int32(argo.MaxWeight(ro))), time.Now())
		for _, err := range traffic.Flatten(outcome.Err) {
			if !errors.Is(err, traffic.ErrNotFound) && !errors.Is(err, preview.ErrDuplicate) {
				warnings = append(warnings,
					fmt.Sprintf("%s: Rollout %s: the plugin will refuse to route it: %v", found.File, ro.Name, err))
			}
		}
	}
	return warnings
}
