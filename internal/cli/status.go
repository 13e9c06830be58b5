package cli

import (
	"context"
	"fmt"
	"io"
	"path"

	"github.com/spf13/cobra"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/cluster"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/status"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/config"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/kube"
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
			"that each router's objects hold, and any hold or failure. It writes nothing, and needs no controller.",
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
	if s.watch {
		return s.runWatch(cmd, args)
	}
	c, namespace, err := s.kube.connect(cmd.Context())
	if err != nil {
		return err
	}
	rows, err := s.rows(cmd.Context(), c, namespace, args)
	switch {
	case err != nil:
		return err
	case s.output != "":
		return s.output.write(cmd.OutOrStdout(), map[string][]status.Row{"rollouts": rows})
	case len(rows) == 0:
		printLine(cmd.ErrOrStderr(), "No Rollout in %s uses %s.", s.kube.scope(), config.DefaultName)
		return nil
	}
	return (&statusTable{namespaces: s.kube.all}).write(cmd.OutOrStdout(), rows)
}

func (s *statusCommand) rows(
	ctx context.Context, c *kube.Client, namespace string, args []string,
) ([]status.Row, error) {
	stored, err := s.kube.read(ctx, c, namespace, args)
	if err != nil {
		return nil, err
	}
	inspector := status.Inspector{
		Reader: c, CrossNamespace: s.crossNamespace.policy, Records: cluster.ScanRecords(ctx, c, namespace),
	}
	named := len(args) > 0
	if !named {
		inspector.Reader = cluster.Snapshot(c, s.kube.all)
	}
	rows := inspector.Rows(ctx, stored)
	if named && len(rows) == 0 {
		return nil, traffic.RefOf(traffic.Rollout, stored[0]).Errorf("it does not use %s", config.DefaultName).
			WithHint("look at it with kubectl argo rollouts get rollout")
	}
	return rows, nil
}

func (s *statusCommand) runWatch(cmd *cobra.Command, args []string) error {
	ctx, stop := untilSignal(cmd.Context())
	defer stop()
	c, namespace, err := s.kube.connect(ctx)
	if err != nil {
		return err
	}
	watch := status.Watch{Client: c, Namespace: namespace, CrossNamespace: s.crossNamespace.policy}
	if len(args) > 0 {
		watch.Name = path.Base(args[0])
	}
	first, err := s.rows(ctx, c, namespace, args)
	if err == nil {
		table := &statusTable{namespaces: s.kube.all}
		err = watch.Run(ctx, first, func(rows []status.Row) error { return s.show(cmd.OutOrStdout(), table, rows) })
	}
	if ctx.Err() == nil {
		return err
	}
	return nil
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
