package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/status"
)

var statusHeader = []string{"NAMESPACE", "NAME", "STATE", "STEP", "WANTED", "LIVE", "VERIFIED", "PROBLEM"}

// statusTable keeps its column widths from one write to the next, so that the lines of a watch align.
type statusTable struct {
	namespaces bool
	widths     []int
	// occurrences counts the rows so far that have each problem of the installation, by its message.
	occurrences map[string]int
	// footnotes are the messages that several rows share. Each is printed once, and the rows give its number.
	footnotes []string
}

func (t *statusTable) write(w io.Writer, rows []status.Row) error {
	var lines [][]string
	if t.widths == nil {
		lines, t.widths, t.occurrences = [][]string{statusHeader}, make([]int, len(statusHeader)), map[string]int{}
	}
	footer := t.addFootnotes(rows)
	for _, row := range rows {
		lines = append(lines, statusCells(row, t.footnotes))
	}
	for _, cells := range lines {
		for i, cell := range cells {
			t.widths[i] = max(t.widths[i], utf8.RuneCountInString(cell))
		}
	}
	var text strings.Builder
	for _, cells := range lines {
		last := len(cells) - 1
		for i, cell := range cells[:last] {
			if i > 0 || t.namespaces {
				fmt.Fprintf(&text, "%-*s  ", t.widths[i], cell)
			}
		}
		fmt.Fprintln(&text, cells[last])
	}
	_, err := io.WriteString(w, text.String()+footer)
	return err
}

// addFootnotes numbers each problem of the installation once a second row has it, and returns the new footnotes.
func (t *statusTable) addFootnotes(rows []status.Row) string {
	var text strings.Builder
	for _, row := range rows {
		for _, problem := range row.Problems {
			if problem.InstallationCheck == "" {
				continue
			}
			t.occurrences[problem.Message]++
			if t.occurrences[problem.Message] == 2 {
				t.footnotes = append(t.footnotes, problem.Message)
				printLine(&text, "[%d] %s", len(t.footnotes), problem.Message)
			}
		}
	}
	if text.Len() == 0 {
		return ""
	}
	return "\n" + text.String()
}

func statusCells(row status.Row, footnotes []string) []string {
	var step, wanted, verified string
	if row.Step != nil {
		step = fmt.Sprintf("%d/%d", *row.Step, row.Steps)
	}
	switch row.MaxWeight {
	case 0:
	case 100:
		wanted = strconv.FormatInt(row.Wanted, 10)
	default:
		wanted = fmt.Sprintf("%d/%d", row.Wanted, row.MaxWeight)
	}
	if row.Verified != nil {
		verified = map[bool]string{true: "yes", false: "no"}[*row.Verified]
	}
	cells := []string{
		row.Namespace, row.Name, string(row.State), step, wanted,
		liveCell(row.Routers), verified, problemCell(row.Problems, footnotes),
	}
	for i, cell := range cells {
		cells[i] = printable(cmp.Or(cell, "-"))
	}
	return cells
}

// liveCell reads like "alb=20+beta istio=0..20 nginx=?".
func liveCell(routers []status.Router) string {
	parts := make([]string, len(routers))
	for i, router := range routers {
		weight := "?"
		if router.Weight != nil {
			weight = strconv.FormatInt(*router.Weight, 10)
		}
		if router.Weight != nil && *router.LowestWeight != *router.Weight {
			weight = fmt.Sprintf("%d..%s", *router.LowestWeight, weight)
		}
		parts[i] = router.Name + "=" + strings.Join(append([]string{weight}, router.Routes...), "+")
	}
	return strings.Join(parts, " ")
}

func problemCell(problems []status.Problem, footnotes []string) string {
	parts := make([]string, len(problems))
	for i, problem := range problems {
		label := string(problem.Type)
		if problem.Reason != "" {
			label += " " + problem.Reason
		}
		if !problem.Since.IsZero() {
			label += " for " + duration.HumanDuration(max(0, time.Since(problem.Since)))
		}
		message := strings.ReplaceAll(problem.Message, "\n", " | ")
		if n := slices.Index(footnotes, problem.Message); n >= 0 {
			message = fmt.Sprintf("%s [%d]", problem.InstallationCheck, n+1)
		}
		parts[i] = label + ": " + message
	}
	return strings.Join(parts, " | ")
}
