package cli

import (
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// helpWidth is the most columns that a line of help takes.
const helpWidth = 100

// connectionFlag is the annotation of kubectl's connection flags, which the help sums up in one sentence.
// They are not marked hidden, because a shell would then not complete them.
const connectionFlag = "lanekeeper-connection"

// The usage texts of flags that several commands have.
const (
	filenameUsage          = "the `path` of a manifest or a directory, or - for standard input; may be repeated"
	manifestNamespaceUsage = "the namespace of objects that name none"
)

// programInExample matches the program's name where an example runs it.
var programInExample = regexp.MustCompile(`(?m)(^ +|\| )lanekeeper `)

// flagColumn matches a line of pflag's usage up to where the flag's description begins.
var flagColumn = regexp.MustCompile(`^ +-.*?  +`)

// printUsage prints what follows a command's Long in its help.
func printUsage(cmd *cobra.Command) error {
	var text strings.Builder
	if cmd.HasAvailableSubCommands() {
		fmt.Fprintf(&text, "Usage:\n  %s COMMAND [flags]\n\nAvailable Commands:\n", cmd.CommandPath())
		for _, child := range cmd.Commands() {
			if child.IsAvailableCommand() {
				fmt.Fprintf(&text, "  %-*s  %s\n", child.NamePadding(), child.Name(), child.Short)
			}
		}
	} else {
		fmt.Fprintf(&text, "Usage:\n  %s\n", cmd.UseLine())
	}
	if cmd.HasExample() {
		examples := programInExample.ReplaceAllString(cmd.Example, "${1}"+cmd.Root().DisplayName()+" ")
		fmt.Fprintf(&text, "\nExamples:\n%s\n", examples)
	}
	text.WriteString(flagsHelp(cmd))
	if cmd.HasAvailableSubCommands() {
		fmt.Fprintf(&text, "\nUse \"%s COMMAND --help\" for more about a command.\n", cmd.CommandPath())
	}
	_, err := io.WriteString(cmd.OutOrStderr(), text.String())
	return err
}

// flagsHelp lists a command's own flags, and mentions kubectl's if it takes them.
func flagsHelp(cmd *cobra.Command) string {
	own := pflag.NewFlagSet(cmd.Name(), pflag.ContinueOnError)
	var text, footer string
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if _, ok := flag.Annotations[connectionFlag]; ok {
			footer = "\nkubectl's connection flags work too, such as --context, --kubeconfig, --as and --request-timeout.\n"
		} else if flag.Name != "help" {
			own.AddFlag(flag)
		}
	})
	heading := "Flags"
	if !cmd.HasParent() {
		heading = "Flags of the plugin, for the args of its entry in argo-rollouts-config"
	}
	if own.HasFlags() {
		text = fmt.Sprintf("\n%s:\n%s", heading, wrapFlagUsages(own.FlagUsages()))
	}
	return text + footer
}

// wrapFlagUsages wraps each flag's description at helpWidth. pflag's own wrapping gives up at a long word.
func wrapFlagUsages(usages string) string {
	var text strings.Builder
	for usage := range strings.Lines(usages) {
		line := flagColumn.FindString(usage)
		indent := len(line)
		for i, word := range strings.Fields(usage[indent:]) {
			if i > 0 && len(line)+len(word) > helpWidth {
				text.WriteString(strings.TrimRight(line, " ") + "\n")
				line = strings.Repeat(" ", indent)
			}
			line += word + " "
		}
		text.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	return text.String()
}
