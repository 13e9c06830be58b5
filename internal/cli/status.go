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

func newStatus() *cobra.Command {
	var s statusCommand
	cmd := &cobra.Command{
		Use:   "status [NAME]",
		Short: "Show where each Rollout's traffic is",
		Long: "Status prints a line for each Rollout that uses the plugin: its step, the wanted weight, the weight\n" +
			"that each router's objects hold, and any hold or failure. It writes nothing, and needs no controller.\n" +
			"With a name, it also prints the recent changes of that Rollout's traffic, from its events.",
		Example: "  lanekeeper status -A\n  lanekeeper status web -n shop --watch",
		Args:    rolloutArg, ValidArgsFunction: s.kube.completeRollout,
		RunE: s.run,
	}
	s.kube.bind(cmd)
	s.kube.bindAll(cmd)
	s.kube.bindController(cmd)
	s.output.bind(cmd, "print json or yaml")
	s.crossNamespace.bind(cmd.Flags())
	cmd.Flags().BoolVarP(&s.watch, "watch", "w", false, "go on, and print a Rollout's line whenever it changes")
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
