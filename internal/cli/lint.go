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

// errLintFailed sets the exit code. The report has said the rest.
var errLintFailed = errors.New("lint failed")

type lintCommand struct {
	options        lint.Options
	strict         bool
	output         string
	crossNamespace crossNamespace
}

func newLint() *cobra.Command {
	var l lintCommand
	cmd := &cobra.Command{
		Use:   "lint -f FILE|DIR|- [FILE...]",
		Short: "Check manifests, as in a pull request",
		Long: "Lint plays every step and an abort of each Rollout that uses the plugin, and checks the\n" +
			"Rollouts against each other. It renders charts and kustomizations with your helm and\n" +
			"kustomize or kubectl, once for each Argo CD or Flux object that names them. It needs no\n" +
			"cluster. It prints what it finds and a summary, and exits with 1 if it finds an error.",
		Example: "  lanekeeper lint -f . --strict -o github\n" +
			"  lanekeeper lint -f charts/service --values 'services/*.yaml'\n" +
			"  helm template shop | lanekeeper lint -f -",
		RunE: l.run,
	}
	formats := slices.Sorted(maps.Keys(lintFormats))
	flags := cmd.Flags()
	flags.StringArrayVarP(&l.options.Paths, "filename", "f", nil,
		"a manifest, a directory of them, or - for standard input; may be repeated")
	flags.StringVarP(&l.options.Namespace, "namespace", "n", "", "the namespace of objects that name none")
	flags.StringArrayVar(&l.options.Values, "values", nil,
		"a values file for charts that nothing names, or a quoted pattern to render each match; may be repeated")
	flags.StringArrayVar(&l.options.Exclude, "exclude", nil,
		"a path, or the Kind/name of an Application or the like, to leave out; may be a pattern, and may be repeated")
	flags.BoolVar(&l.strict, "strict", false, "fail on warnings too")
	flags.BoolVar(&l.options.IgnoreMissing, "ignore-missing", false, "skip objects that the input lacks")
	flags.StringVarP(&l.output, "output", "o", "text", "one of "+strings.Join(formats, ", "))
	l.crossNamespace.bind(flags)
	_ = cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp))
	_ = cmd.MarkFlagFilename("filename", "yaml", "yml", "json")
	return cmd
}

// run also takes files as arguments, which is how a shell's pattern and pre-commit give them.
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
