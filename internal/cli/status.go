package cli

import (
	"context"
	"fmt"
	"io"
	"path"
	"slices"

	"github.com/spf13/cobra"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/cluster"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/doctor"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/status"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/config"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

type statusCommand struct {
	kube           kubeFlags
	output         format
	watch          bool
	crossNamespace crossNamespace
}

const statusLong = `Show a line for each Rollout that uses the plugin. The weights are read from the routed objects,
so this works while the controller is down. It writes nothing, and exits with 0 despite problems.

  STATE     Starting (no stable revision yet), Stable, Updating, Paused, Aborted, Unknown (the
            Rollout does not decode), or in a watch Gone (deleted, or no longer uses the plugin)
  STEP      The current step, counted from 0, and the number of steps
  WANTED    The weight that the step gives the canary and its experiments
  LIVE      The weight in each router's objects. 20+beta also has the header or mirror route beta,
            0..20 has routes that disagree, and ? has an object that is missing or cannot be read.
            Kind/name=60 is an object that the Rollout no longer names but that still has weight
  VERIFIED  yes if the proxy has confirmed the wanted weight, it is live, and nothing has failed;
            - where nothing is verified
  PROBLEM   A hold (the plugin makes the controller wait) or a failure. The doctor command says more

With NAME and without --watch, the history of that Rollout's traffic follows. It is read from the
Rollout's events, which Kubernetes keeps for one hour by default.`

const statusExamples = `  # Show the Rollouts of every namespace
  lanekeeper status -A

  # Show one Rollout and its history
  lanekeeper status web -n shop

  # Follow an update
  lanekeeper status web -n shop --watch`

func newStatus() *cobra.Command {
	var s statusCommand
	cmd := &cobra.Command{
		Use:     "status [NAME]",
		Short:   "Show where each Rollout's traffic is",
		Long:    statusLong,
		Example: statusExamples,
		Args:    rolloutArg, ValidArgsFunction: s.kube.completeRollout,
		RunE: s.run,
	}
	s.kube.bind(cmd)
	s.kube.bindAll(cmd)
	s.kube.bindController(cmd)
	s.output.bind(cmd, "print json or yaml")
	s.crossNamespace.bindForCommand(cmd.Flags())
	cmd.Flags().BoolVarP(&s.watch, "watch", "w", false, "keep running, and print a Rollout's line when it changes")
	return cmd
}

func (s *statusCommand) run(cmd *cobra.Command, args []string) error {
	if !s.watch {
		return s.print(cmd.Context(), cmd, args)
	}
	ctx, stop := untilSignal(cmd.Context())
	defer stop()
	if err := s.print(ctx, cmd, args); ctx.Err() == nil {
		return err
	}
	return nil
}

func (s *statusCommand) print(ctx context.Context, cmd *cobra.Command, args []string) error {
	c, stored, err := s.kube.rollouts(ctx, args)
	if err != nil {
		return err
	}
	watch := status.Watch{Client: c, Namespace: s.kube.chosenNamespace(), CrossNamespace: s.crossNamespace.policy}
	watch.NewDoctor = func() *doctor.Doctor {
		return &doctor.Doctor{Client: c, ControllerNamespace: s.kube.controller, ParseArgs: parsePluginArgs}
	}
	inspector := status.Inspector{
		Reader: cluster.Snapshot(c, s.kube.all), CrossNamespace: watch.CrossNamespace,
		Records: cluster.ScanRecords(ctx, c, watch.Namespace), Doctor: watch.NewDoctor(),
	}
	if len(args) > 0 {
		inspector.Reader, watch.Name = c, path.Base(args[0])
	}
	rows, out, table := inspector.Rows(ctx, stored), cmd.OutOrStdout(), &statusTable{namespaces: s.kube.all}
	if slices.ContainsFunc(rows, func(row status.Row) bool { return row.Unchecked }) {
		printLine(cmd.ErrOrStderr(),
			"Warning: cannot tell whether the controller runs the plugin; lanekeeper doctor says why.")
	}
	switch {
	case len(rows) == 0 && len(args) > 0:
		return traffic.RefOf(traffic.Rollout, stored[0]).Errorf("it does not use %s", config.DefaultName).
			WithHint("look at it with kubectl argo rollouts get rollout")
	case s.watch:
		return watch.Run(ctx, rows, func(rows []status.Row) error { return s.show(out, table, rows) })
	case len(args) > 0:
		return s.printWithHistory(cmd, c, rows[0])
	case s.output != "":
		return s.output.write(out, map[string][]status.Row{"rollouts": rows})
	case len(rows) == 0:
		printLine(cmd.ErrOrStderr(), "No Rollout in %s uses %s.", s.kube.scope(), config.DefaultName)
		return nil
	}
	return table.write(out, rows)
}

// show prints rows as lines of the table, or as one document each.
func (s *statusCommand) show(w io.Writer, table *statusTable, rows []status.Row) error {
	if s.output == "" {
		return table.write(w, rows)
	}
	for _, row := range rows {
		if s.output == "yaml" {
			fmt.Fprintln(w, "---")
		}
		err := s.output.write(w, row)
		if err != nil {
			return err
		}
	}
	return nil
}
