// Package cli is the command line. Started by the controller with no
// subcommand, it serves the plugin.
package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/plugin"
)

// memoryLimit makes the garbage collector keep a command that reads manifests well under 1 GiB.
const memoryLimit = 640 << 20

// gcPercent trades memory for time below that limit. Planning makes much garbage and keeps little.
const gcPercent = 250

const rootLong = `Lanekeeper routes Argo Rollouts canaries through ALB, Gateway API, Istio, NGINX and Traefik.

The Argo Rollouts controller runs this program as a plugin. You run its commands, which use your
own rights in the cluster and exit with 1 on any failure. A flag can also be set as a variable,
such as LANEKEEPER_LOG_LEVEL for --log-level.`

const rootExamples = `  # Check the manifests of a repository
  lanekeeper lint -f .

  # Show where the traffic of every Rollout is
  lanekeeper status -A`

// New returns the root command.
func New() *cobra.Command {
	var settings serveSettings
	root := &cobra.Command{
		Use:          "lanekeeper",
		Short:        "A traffic router for Argo Rollouts that changes only what it owns",
		Long:         rootLong,
		Example:      rootExamples,
		SilenceUsage: true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			if (cmd.Flags().Changed("filename") || cmd.Name() == "lint") && os.Getenv("GOMEMLIMIT") == "" {
				debug.SetMemoryLimit(memoryLimit)
				debug.SetGCPercent(gcPercent)
			}
			return flagsFromEnvironment(cmd.Flags(), os.Getenv)
		},
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !plugin.Launched() {
				return cmd.Help()
			}
			return settings.serve(cmd.Context())
		},
	}
	if strings.HasPrefix(filepath.Base(os.Args[0]), "kubectl") {
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl lanekeeper"}
	}
	root.SetArgs(translateArgs(os.Args[1:]))
	settings.bind(root.Flags())
	root.AddCommand(newStatus(), newAbort(), newCleanup(), newIgnoreRules())
	root.AddCommand(newLint(), newPlan(), newDoctor(), newMigrate(), newGuard(), newInstall(), newVersion())
	root.SetUsageFunc(printUsage)
	for _, command := range root.Commands() {
		command.RunE = withPrintableError(command.RunE)
	}
	return root
}

// withPrintableError wraps a command so that its error has no control characters. cobra prints an error as it is.
func withPrintableError(run func(*cobra.Command, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error { return printableError(run(cmd, args)) }
}

// noVariable is the annotation of a flag that no environment variable sets.
const noVariable = "lanekeeper-no-variable"

// flagsFromEnvironment sets each flag that was not given from its LANEKEEPER_ variable, since some installs cannot pass
// args.
func flagsFromEnvironment(flags *pflag.FlagSet, getenv func(string) string) (err error) {
	flags.VisitAll(func(flag *pflag.Flag) {
		name := "LANEKEEPER_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		value := strings.TrimSpace(getenv(name))
		_, onlyAsFlag := flag.Annotations[noVariable]
		if value == "" || flag.Changed || onlyAsFlag || flag.Name == "help" || err != nil {
			return
		}
		err = flags.Set(flag.Name, value)
		if err != nil {
			err = fmt.Errorf("%s: %w; correct or unset the variable", name, err)
		}
	})
	return err
}
