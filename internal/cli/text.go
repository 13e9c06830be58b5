package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/cluster"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// printable escapes control characters, so that text from a cluster stays on one line and cannot steer a terminal.
func printable(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return out.String()
}

// printLine prints one printable line.
func printLine(w io.Writer, format string, args ...any) {
	fmt.Fprintln(w, printable(fmt.Sprintf(format, args...)))
}

// printErrors prints each error on a line of its own, after a label.
func printErrors(w io.Writer, label string, errs ...error) {
	for _, err := range traffic.Flatten(errs...) {
		fmt.Fprintln(w, label, printable(cluster.ForUser(err).Error()))
	}
}

// printableError escapes the control characters of an error, and words its remedy for the user of a command.
func printableError(err error) error {
	var parts []error
	for _, part := range traffic.Flatten(err) {
		parts = append(parts, errors.New(printable(cluster.ForUser(part).Error())))
	}
	return errors.Join(parts...)
}

// distinct leaves out empty and repeated texts.
func distinct(texts []string) []string { return distinctBy(texts, strings.TrimSpace) }

// distinctBy leaves out each text whose key is empty, or is that of an earlier one.
func distinctBy(texts []string, key func(string) string) []string {
	seen := sets.New("")
	return slices.DeleteFunc(texts, func(text string) bool {
		defer seen.Insert(key(text))
		return seen.Has(key(text))
	})
}
