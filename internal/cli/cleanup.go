package cli

import (
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/leftover"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/config"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

type cleanupCommand struct {
	kube   kubeFlags
	dryRun bool
}

const cleanupLong = `Revert what is left of Rollouts that are gone or no longer use the plugin. The running plugin does
this by itself, so you need the command only after an uninstall.

It returns the traffic to stable, and removes the plugin's routes, hash labels, annotation and
condition. Objects that a built-in router has taken over keep their weights. A Rollout that still
uses the plugin is left alone. -n is the namespace of the Rollouts; their objects in other
namespaces are found if you may list them in the whole cluster.

It exits with 1 if something cannot be read or written, or if a Rollout keeps its weights because
it is in an update and stable has fewer than half its pods.`

const cleanupExamples = `  # See what is left in the cluster
  lanekeeper cleanup -A --dry-run

  # Clean up after the Rollouts of one namespace
  lanekeeper cleanup -n shop`

func newCleanup() *cobra.Command {
	var c cleanupCommand
	cmd := &cobra.Command{
		Use:     "cleanup",
		Short:   "Revert what is left of Rollouts that are gone or no longer use the plugin",
		Long:    cleanupLong,
		Example: cleanupExamples,
		Args:    cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error { return c.run(cmd) },
	}
	c.kube.bind(cmd)
	c.kube.bindAll(cmd)
	c.kube.bindController(cmd)
	c.kube.bindFieldManager(cmd)
	cmd.Flags().BoolVar(&c.dryRun, "dry-run", false, "print each change, and write nothing")
	return cmd
}

func (c *cleanupCommand) run(cmd *cobra.Command) error {
	client, namespace, err := c.kube.connect(cmd.Context())
	if err != nil {
		return err
	}
	out, errs := cmd.OutOrStdout(), cmd.ErrOrStderr()
	label := paletteFor(errs).red("error:")
	states, failed := map[leftover.State]int{}, false
	warn := func(err error) { printErrors(errs, paletteFor(errs).yellow("warning:"), err) }
	cleaner := leftover.Cleaner{Client: client, Namespace: namespace, DryRun: c.dryRun, Warn: warn}
	reports, err := cleaner.Clean(cmd.Context())
	for _, report := range reports {
		states[report.State]++
		failed = failed || report.Err != nil
		c.print(out, report)
		warn(errors.Join(report.Result.Warnings...))
		printErrors(errs, label, report.Err)
	}
	printErrors(errs, label, err)
	if inUse := states[leftover.InUse]; inUse > 0 {
		printLine(out, "note: left %s that %s still routes", count(inUse, "Rollout"), config.DefaultName)
	}
	if failed || err != nil {
		return errors.New("the cleanup is not complete")
	}
	if states[leftover.Deleted]+states[leftover.MovedAway] == 0 {
		printLine(out, "Nothing to clean up in %s.", c.kube.scope())
	}
	return nil
}

func (c *cleanupCommand) print(out io.Writer, report leftover.Report) {
	ref, suffix := traffic.RolloutRef(report.Rollout), dryRunSuffix(c.dryRun)
	switch report.State {
	case leftover.Deleted:
		printLine(out, "%s is gone%s", ref, suffix)
	case leftover.MovedAway:
		printLine(out, "%s no longer uses the plugin%s", ref, suffix)
	case leftover.Unknown, leftover.InUse:
	}
	for _, entry := range report.Result.Entries {
		change := "reverted"
		if slices.Contains(report.BuiltIn, entry.Ref) {
			change = "removed the entry, and left the weights to the built-in router"
		}
		if len(entry.LiveRoutes) > 0 {
			change += "; removed route " + strings.Join(entry.LiveRoutes, ", ")
		}
		if entry.Wrote() {
			printLine(out, "  %s: %s", entry.Ref, change)
		}
	}
	if report.ClearedStatus {
		printLine(out, "  cleared the plugin's part of its status")
	}
	for _, entry := range report.Foreign {
		printLine(out, "note: %s keeps the entry of %s in cluster %s; run cleanup in that cluster",
			entry.Object, ref, entry.Owner.Cluster)
	}
}
