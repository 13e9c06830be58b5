package cli

import (
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/lint"
)

var lintFormats = map[string]func(io.Writer, lint.Report) error{
	"text": writeLintText, "markdown": writeLintMarkdown, "github": writeLintGitHub, "sarif": writeLintSARIF,
	"json": func(w io.Writer, report lint.Report) error { return new(format("json")).write(w, report) },
	"yaml": func(w io.Writer, report lint.Report) error { return new(format("yaml")).write(w, report) },
}

func lintSummary(report lint.Report) string {
	summary := fmt.Sprintf("Checked %s: %s, %s.",
		count(report.Rollouts, "Rollout"), count(report.Errors, "error"), count(report.Warnings, "warning"))
	if report.Skipped > 0 {
		summary += fmt.Sprintf(" Skipped %s without Lanekeeper.", count(report.Skipped, "Rollout"))
	}
	if len(report.PassedOver) > 0 {
		summary += fmt.Sprintf(" Passed over %s with no sign of a Rollout.", count(len(report.PassedOver), "source"))
	}
	return summary
}

// renderedFor names what a finding's objects were rendered for. It is empty for a plain file.
func renderedFor(finding lint.Finding) string {
	if finding.Application != "" && finding.Environment != "" {
		return finding.Application + " in " + finding.Environment
	}
	return finding.Application + finding.Environment
}

// passedOverText describes what was passed over, without its file and line.
func passedOverText(passed lint.PassedOver) string {
	return printable(strings.TrimPrefix(passed.Application+": "+passed.Message, ": "))
}

// findingText describes a finding, without its file, line and id.
func findingText(finding lint.Finding) string {
	text := finding.Message + "; " + finding.Remedy
	if finding.Rollout != "" {
		text = "Rollout " + finding.Rollout + ": " + text
	}
	if source := renderedFor(finding); source != "" {
		text = source + ": " + text
	}
	return printable(text)
}

func writeLintText(w io.Writer, report lint.Report) error {
	paint := paletteFor(w)
	colours := map[lint.Severity]func(string) string{lint.Error: paint.red, lint.Warning: paint.yellow}
	for _, passed := range report.PassedOver {
		fmt.Fprintf(w, "%s:%d: note: %s\n", printable(passed.File), passed.Line, passedOverText(passed))
	}
	for _, f := range report.Findings {
		fmt.Fprintf(w, "%s:%d: %s %s [%s]\n",
			printable(f.File), f.Line, colours[f.Severity](string(f.Severity)+":"), findingText(f), f.Check)
	}
	_, err := fmt.Fprintln(w, lintSummary(report))
	return err
}

var backticks = regexp.MustCompile("`+")

// codeCell makes a Markdown table cell of text. It is a code span, because GitHub turns other text into mentions, links
// and emoji.
func codeCell(text string) string {
	if text == "" {
		return ""
	}
	fence := "`"
	for _, run := range backticks.FindAllString(text, -1) {
		fence = max(fence, run+"`")
	}
	// A pipe ends the cell even there. After a backslash, parsers differ on whether it can be escaped.
	text = strings.NewReplacer(`\|`, `\\x7c`, "|", `\|`).Replace(printable(text))
	return fence + " " + text + " " + fence
}

func writeLintMarkdown(w io.Writer, report lint.Report) error {
	if len(report.Findings) > 0 {
		fmt.Fprint(w, "| Severity | File | Rollout | Check | Finding | Remedy |\n|---|---|---|---|---|---|\n")
		for _, f := range report.Findings {
			fmt.Fprintf(w, "| %s | %s | %s | %s | %s | %s |\n", f.Severity, codeCell(fmt.Sprintf("%s:%d", f.File, f.Line)),
				strings.TrimSpace(codeCell(f.Rollout)+" "+codeCell(renderedFor(f))), f.Check,
				codeCell(f.Message), codeCell(f.Remedy))
		}
		fmt.Fprintln(w)
	}
	for _, passed := range report.PassedOver {
		text := fmt.Sprintf("%s:%d: %s", passed.File, passed.Line, passedOverText(passed))
		fmt.Fprintf(w, "Passed over %s\n\n", codeCell(text))
	}
	_, err := fmt.Fprintln(w, lintSummary(report))
	return err
}

// writeLintGitHub prints the workflow commands that GitHub Actions shows on a pull request's lines.
func writeLintGitHub(w io.Writer, report lint.Report) error {
	property := strings.NewReplacer("%", "%25", ":", "%3A", ",", "%2C")
	for _, passed := range report.PassedOver {
		fmt.Fprintf(w, "::notice file=%s,line=%d,title=passed over::%s\n",
			property.Replace(printable(filepath.ToSlash(passed.File))), passed.Line,
			strings.ReplaceAll(passedOverText(passed), "%", "%25"))
	}
	for _, f := range report.Findings {
		fmt.Fprintf(w, "::%s file=%s,line=%d,title=%s::%s\n", f.Severity,
			property.Replace(printable(filepath.ToSlash(f.File))), f.Line, f.Check,
			strings.ReplaceAll(findingText(f), "%", "%25"))
	}
	_, err := fmt.Fprintln(w, lintSummary(report))
	return err
}
