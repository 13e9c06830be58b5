package cli

import (
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/status"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/history"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/kube"
)

const (
	// historyLimit is how many repairs the table shows, and also how many other events.
	historyLimit = 15
	timeLayout   = "2006-01-02 15:04:05.000"
)

// rowWithHistory is the status of a Rollout that was named. History is nil if the events cannot be read.
type rowWithHistory struct {
	status.Row
	History []history.Entry `json:"history"`
}

// printWithHistory prints a Rollout's present state, and under it the history from its events.
func (s *statusCommand) printWithHistory(cmd *cobra.Command, client *kube.Client, row status.Row) error {
	out, errs := cmd.OutOrStdout(), cmd.ErrOrStderr()
	if s.output == "" {
		if err := new(statusTable).write(out, []status.Row{row}); err != nil {
			return err
		}
	}
	entries, err := history.Read(cmd.Context(), client, row.Key())
	printErrors(errs, paletteFor(errs).yellow("warning: no history:"), err)
	if s.output != "" {
		return s.output.write(out, map[string][]rowWithHistory{"rollouts": {{row, entries}}})
	}
	if err == nil {
		printHistory(out, entries)
	}
	return nil
}

func printHistory(out io.Writer, entries []history.Entry) {
	printLine(out, "")
	if len(entries) == 0 {
		printLine(out, "No event tells of a change. By default, Kubernetes keeps events for one hour.")
		return
	}
	recent := history.Recent(entries, historyLimit)
	printLine(out, "%-*s  CHANGE", len(timeLayout), "TIME (UTC)")
	for _, entry := range recent {
		at := entry.Time.Format(timeLayout)
		for _, line := range entry.Lines() {
			printLine(out, "%s  %s", at, line)
			at = strings.Repeat(" ", len(at))
		}
	}
	if len(recent) < len(entries) {
		printLine(out, "These are %d of %d events. -o json has them all.", len(recent), len(entries))
	}
}
