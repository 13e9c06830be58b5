package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/apply"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/emergency"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/config"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

type abortCommand struct {
	kube           kubeFlags
	aborter        emergency.Aborter
	all            bool
	crossNamespace crossNamespace
}

const abortLong = `Abort an update, and move its traffic back to stable at once. The command sets status.abort and
then writes the routed objects itself. It works while the controller and the plugin are down, and
is safe while they run. It never prompts, and it leaves a Rollout with no update alone.

If stable has fewer available pods than minStableAvailable (by default half), header, mirror and
cookie routes are removed but the weights stay. With dynamicStableScale, the canary's weight falls
only as far as stable's pods can carry.

It exits with 0 only if the canary gets no traffic and the abort will hold. It exits with 1, and
says what to do, if stable lacks pods, an object cannot be found or written, another router still
has weight on the canary, or the controller promotes the revision anyway.

No environment variable sets --all, -A, --force or --reason for this command.`

const abortExamples = `  # Abort an update, and record why
  lanekeeper abort web -n shop --reason 'checkout fails'

  # See what aborting every update in the cluster would change
  lanekeeper abort --all -A --dry-run`

func newAbort() *cobra.Command {
	var a abortCommand
	cmd := &cobra.Command{
		Use:     "abort (NAME | --all)",
		Short:   "Abort an update, and move its traffic back to stable now",
		Long:    abortLong,
		Example: abortExamples,
		Args:    rolloutArg, ValidArgsFunction: a.kube.completeRollout,
		RunE: a.run,
	}
	a.kube.bind(cmd)
	a.kube.bindAll(cmd)
	a.kube.bindController(cmd)
	a.kube.bindFieldManager(cmd)
	flags := cmd.Flags()
	a.crossNamespace.bindForCommand(flags)
	flags.BoolVar(&a.all, "all", false, "abort every update in progress in the namespace, or with -A in the cluster")
	flags.StringVar(&a.aborter.Reason, "reason", "", "say why, for the history that status shows")
	flags.BoolVar(&a.aborter.Force, "force", false, "move the traffic even if stable lacks the pods to carry it")
	flags.BoolVar(&a.aborter.DryRun, "dry-run", false, "print each change, and write nothing")
	// A variable that was left set must not widen an abort, or give it an old reason.
	for _, name := range []string{"all", "all-namespaces", "force", "reason"} {
		_ = flags.SetAnnotation(name, noVariable, nil)
	}
	return cmd
}

func (a *abortCommand) run(cmd *cobra.Command, args []string) error {
	if a.all == (len(args) > 0) {
		return errors.New("give either a Rollout's name or --all")
	}
	c, stored, err := a.kube.rollouts(cmd.Context(), args)
	if err != nil {
		return err
	}
	a.aborter.Client, a.aborter.CrossNamespace = c.Urgent(), a.crossNamespace.policy
	updates, failures := 0, 0
	a.aborter.Abort(cmd.Context(), stored, func(report emergency.Report) {
		if report.Outcome == emergency.NoUpdate && a.all {
			return
		}
		if report.Outcome == emergency.NotOurs {
			a.explainNotOurs(&report)
		}
		updates++
		if report.Err != nil {
			failures++
		}
		a.print(cmd.OutOrStdout(), cmd.ErrOrStderr(), report)
	})
	switch {
	case updates == 0:
		printLine(cmd.OutOrStdout(), "No update is in progress in %s.", a.kube.scope())
		printRollback(cmd.OutOrStdout(), "NAME", cmp.Or(a.kube.chosenNamespace(), "NAMESPACE"))
	case failures > 0:
		return fmt.Errorf("the canary of %s may still get traffic", count(failures, "Rollout"))
	}
	return nil
}

// explainNotOurs reports a Rollout that does not use the plugin: as an error if it was named, and as a warning under
// --all.
func (a *abortCommand) explainNotOurs(report *emergency.Report) {
	ref := report.Rollout
	err := ref.Errorf("it does not use %s, so it is not aborted", config.DefaultName).
		WithHint("run kubectl argo rollouts abort %s -n %s", ref.Name, ref.Namespace)
	if a.all {
		report.Warnings = []error{err}
	} else {
		report.Err = err
	}
}

func (a *abortCommand) print(out, errs io.Writer, report emergency.Report) {
	switch {
	case report.Outcome == emergency.NoUpdate:
		printLine(out, "%s %s, so nothing was changed.", report.Rollout, report.Outcome)
		if report.Promoted {
			printRollback(out, report.Rollout.Name, report.Rollout.Namespace)
		}
	case report.Outcome.Drains():
		printLine(out, "%s: %s%s", report.Rollout, report.Outcome, dryRunSuffix(a.aborter.DryRun))
	}
	for _, entry := range report.Result.Entries {
		if entry.Wrote() {
			printLine(out, "  %s: %s", entry.Ref, describeAbort(entry))
		}
	}
	if report.Outcome.Drains() && report.Err == nil {
		verb := map[bool]string{false: "gets", true: "would get"}[a.aborter.DryRun]
		printLine(out, "  The canary %s no traffic.", verb)
	}
	printErrors(errs, paletteFor(errs).yellow("warning:"), report.Warnings...)
	printErrors(errs, paletteFor(errs).red("error:"), report.Err)
}

func printRollback(out io.Writer, name, namespace string) {
	printLine(out, "A promoted revision cannot be aborted. To roll it back, revert the change in Git, or run:")
	printLine(out, "  kubectl argo rollouts undo %s -n %s", name, namespace)
	printLine(out, "The former revision then goes through the steps. To skip them, run:")
	printLine(out, "  kubectl argo rollouts promote --full %s -n %s", name, namespace)
}

func dryRunSuffix(dryRun bool) string {
	if dryRun {
		return " (dry run)"
	}
	return ""
}

// describeAbort says what a write has changed.
func describeAbort(entry apply.Entry) string {
	var parts []string
	if entry.Action == apply.Created {
		parts = append(parts, "created at weight 0")
	}
	for _, split := range slices.DeleteFunc(slices.Clone(entry.Splits), traffic.Split.Settled) {
		parts = append(parts, fmt.Sprintf("%s: %s -> %s", split.Route, split.Live, split.Wanted))
	}
	if len(entry.Splits) == 0 && entry.Router == "" {
		parts = append(parts, "returned its traffic to stable, from its record")
	}
	if len(entry.LiveRoutes) > 0 {
		parts = append(parts, "removed route "+strings.Join(entry.LiveRoutes, ", "))
	}
	if len(parts) == 0 {
		return "updated, with no change of weight"
	}
	return strings.Join(parts, "; ")
}
