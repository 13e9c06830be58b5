package cli

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/lint"
)

// errLintFailed only sets the exit code. It is not printed, since the report has the findings.
var errLintFailed = errors.New("lint failed")

type lintCommand struct {
	options        lint.Options
	strict         bool
	output         string
	crossNamespace crossNamespace
}

const lintLong = `Find mistakes in manifests before they reach a cluster. For each Rollout that uses the plugin, lint
simulates every step and an abort. Then it checks the Rollouts against each other. It needs no
cluster. It renders charts and kustomizations with your helm, and your kustomize or kubectl, once
for each Argo CD or Flux object that names them.

Each finding ends with the id of its check. To accept a finding, list that id under ignoreChecks
in the plugin's block of that Rollout.

It exits with 1 if it finds an error, which includes a failed render, a missing tool and input with
no Kubernetes object. Otherwise it exits with 0, even if no Rollout uses the plugin.`

const lintExamples = `  # Check a whole repository
  lanekeeper lint -f .

  # In GitHub Actions, mark the lines of the pull request, and fail on warnings too
  lanekeeper lint -f . -o github --strict

  # Check a chart once with each values file
  lanekeeper lint -f charts/web --values 'values/*.yaml'`

func newLint() *cobra.Command {
	var l lintCommand
	cmd := &cobra.Command{
		Use:     "lint -f FILE|DIR|- [FILE...]",
		Short:   "Check manifests, charts and overlays for mistakes, with no cluster",
		Long:    lintLong,
		Example: lintExamples,
		RunE:    l.run,
	}
	formats := slices.Sorted(maps.Keys(lintFormats))
	flags := cmd.Flags()
	flags.StringArrayVarP(&l.options.Paths, "filename", "f", nil, filenameUsage)
	flags.StringVarP(&l.options.Namespace, "namespace", "n", "", manifestNamespaceUsage)
	flags.StringArrayVar(&l.options.Values, "values", nil,
		"a values `file` for charts that no Argo CD or Flux object names; a quoted pattern renders "+
			"once for each match; may be repeated")
	flags.StringArrayVar(&l.options.Exclude, "exclude", nil,
		"leave out each path or object that matches this `pattern`, such as ApplicationSet/previews; may be repeated")
	flags.BoolVar(&l.strict, "strict", false, "fail on warnings too")
	flags.BoolVar(&l.options.IgnoreMissing, "ignore-missing", false,
		"skip objects that the input lacks, such as an Ingress in another repository")
	flags.StringVarP(&l.output, "output", "o", "text", "the report's `format`: "+strings.Join(formats, ", "))
	l.crossNamespace.bindForCommand(flags)
	_ = cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp))
	_ = cmd.MarkFlagFilename("filename", "yaml", "yml", "json")
	return cmd
}

// run checks the manifests and prints the report. It also takes files as arguments, which is how a shell's pattern and
// pre-commit give them.
func (l *lintCommand) run(cmd *cobra.Command, args []string) error {
	write := lintFormats[strings.ToLower(strings.TrimSpace(l.output))]
	l.options.Paths = append(l.options.Paths, args...)
	switch {
	case write == nil:
		return fmt.Errorf("--output is %q; give one of %s", l.output,
			strings.Join(slices.Sorted(maps.Keys(lintFormats)), ", "))
	case len(l.options.Paths) == 0:
		return errors.New("no manifest is given; add -f FILE, -f DIR or -f -")
	case len(args) > 0 && len(l.options.Values)+len(l.options.Exclude) > 0:
		// The shell would have made all matches of a pattern but the first into arguments.
		return fmt.Errorf("%s follows no flag; quote the patterns of --values and --exclude, and give manifests with -f",
			args[0])
	}
	for _, pattern := range l.options.Exclude {
		if _, err := filepath.Match(pattern, ""); err != nil {
			return fmt.Errorf("--exclude is %q: %w; correct it", pattern, err)
		}
	}
	l.options.Stdin, l.options.CrossNamespace = cmd.InOrStdin(), l.crossNamespace.policy
	report := lint.Run(cmd.Context(), l.options)
	if err := write(cmd.OutOrStdout(), report); err != nil {
		return err
	}
	if report.Errors > 0 || l.strict && report.Warnings > 0 {
		cmd.SilenceErrors = true
		return errLintFailed
	}
	return nil
}
