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

const guardLong = `Protect blue-green Rollouts that set previewReplicaCount from a fault of the controller. A new
revision can inherit status.blueGreen.scaleUpPreviewCheckPoint from the one before. It then hangs
at "active service cutover pending", or goes live without its pause. The guard removes that field
and records an event, so the revision gets its own analysis and pause. It never promotes anything.

The plugin runs the same guard, but the controller starts the plugin only for a canary Rollout that
names it. Use this command if you have none. It may also run beside the plugin.

It watches until it is stopped, and retries failed repairs. With --once, it exits with 1 if a read
or a repair fails. Only a guard that is watching can prevent a skipped pause.`

const guardExamples = `  # List the Rollouts that are stuck now
  lanekeeper guard -A --once --dry-run

  # Free those of one namespace
  lanekeeper guard -n shop --once

  # Keep watching every namespace
  lanekeeper guard -A`

func newGuard() *cobra.Command {
	var connection kubeFlags
	var once, dryRun bool
	cmd := &cobra.Command{
		Use:               "guard",
		Short:             "Keep blue-green Rollouts from inheriting an earlier revision's checkpoint",
		Long:              guardLong,
		Example:           guardExamples,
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
		if previous, _ := last.Swap(rollout, hash); dryRun && previous == hash {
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
