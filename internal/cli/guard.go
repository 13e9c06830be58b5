package cli

import (
	"context"
	"errors"
	"log"
	"sync"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/bluegreen"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

func newGuard() *cobra.Command {
	var connection kubeFlags
	var once, dryRun bool
	cmd := &cobra.Command{
		Use:   "guard",
		Short: "Keep blue-green Rollouts from inheriting an earlier revision's checkpoint",
		Long: "With previewReplicaCount, a blue-green revision can inherit the checkpoint of\n" +
			"the one before. It then hangs at \"active service cutover pending\", or goes live\n" +
			"without approval. The guard clears such a checkpoint and raises an event. It\n" +
			"never promotes anything.\n\n" +
			"The plugin runs the same guard. Use this command where no Rollout names the plugin.",
		Example: "  lanekeeper guard -A                      watch every namespace\n" +
			"  lanekeeper guard -n shop --once          free what is stuck now\n" +
			"  lanekeeper guard -A --once --dry-run     only list what is stuck",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return runGuard(cmd, &connection, once, dryRun)
		},
	}
	connection.bind(cmd)
	connection.bindAll(cmd)
	cmd.Flags().BoolVar(&once, "once", false, "free the Rollouts that are stuck now, and exit")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "print each repair, and write nothing")
	return cmd
}

func runGuard(cmd *cobra.Command, connection *kubeFlags, once, dryRun bool) error {
	c, namespace, err := connection.connect(context.WithoutCancel(cmd.Context()))
	if err != nil {
		return err
	}
	ctx, stop := untilSignal(cmd.Context())
	defer stop()

	// A Logger keeps the lines of several goroutines whole.
	out, warnings := log.New(cmd.OutOrStdout(), "", 0), log.New(cmd.ErrOrStderr(), "Warning: ", 0)
	scope, verb := connection.scope(), "cleared"
	if dryRun {
		verb = "would clear"
	}
	var repaired atomic.Bool
	guard := bluegreen.Guard{Client: c, Namespace: namespace, DryRun: dryRun}
	var last sync.Map
	guard.Repaired = func(rollout traffic.Ref, hash string) {
		repaired.Store(true)
		// A dry run finds the same repair at every change of the Rollout.
		if told, _ := last.Swap(rollout, hash); dryRun && told == hash {
			return
		}
		out.Printf("%s: %s the checkpoint that revision %s inherited", rollout, verb, hash)
	}
	if once {
		err = guard.Once(ctx)
	} else {
		ready := func() { out.Printf("Watching the Rollouts in %s", scope) }
		err = guard.Watch(ctx, ready, func(err error) { warnings.Print(err) })
	}
	if once && err == nil && !repaired.Load() {
		out.Printf("No Rollout in %s is stuck on an inherited checkpoint", scope)
	}
	if namespace == "" && errors.Is(err, traffic.ErrForbidden) {
		return errors.Join(err, errors.New("with rights in one namespace only, give -n in place of -A"))
	}
	return err
}
