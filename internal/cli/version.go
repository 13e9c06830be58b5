package cli

import (
	"fmt"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/version"
)

type versionResult struct {
	Version      string   `json:"version"`
	Commit       string   `json:"commit"`
	Go           string   `json:"go"`
	Platform     string   `json:"platform"`
	ArgoRollouts []string `json:"testedArgoRollouts"`
}

const versionLong = `Print this binary's version, commit and platform, and the Argo Rollouts versions that it is tested
with. The plugin in your cluster may be another version, which it logs when it starts.`

const versionExamples = `  # Print the version
  lanekeeper version

  # The same for a script
  lanekeeper version -o json`

func newVersion() *cobra.Command {
	var output format
	cmd := &cobra.Command{
		Use:     "version",
		Short:   "Print the version, and the Argo Rollouts versions that it is tested with",
		Long:    versionLong,
		Example: versionExamples,
		Args:    cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			platform := runtime.GOOS + "/" + runtime.GOARCH
			v := versionResult{version.Version, version.Commit, runtime.Version(), platform, version.ArgoRollouts}
			if output != "" {
				return output.write(cmd.OutOrStdout(), v)
			}
			_, err := fmt.Fprintf(cmd.OutOrStdout(),
				"lanekeeper %s\ncommit %s\nbuilt with %s for %s\ntested with Argo Rollouts %s\n",
				v.Version, v.Commit, v.Go, v.Platform, strings.Join(v.ArgoRollouts, ", "))
			return err
		},
	}
	output.bind(cmd, "print json or yaml")
	return cmd
}
