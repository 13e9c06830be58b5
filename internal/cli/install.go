package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/atomicfile"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/version"
)

const installLong = `Copy this binary to DIR/lanekeeper, for every user to run. An init container uses this to hand the
plugin to the controller through a shared volume. It does not register the plugin, or use a cluster.

It exits with 1 if DIR does not exist or cannot be written.`

const installExamples = `  # In an init container, with the shared volume mounted at /plugins
  lanekeeper install /plugins`

func newInstall() *cobra.Command {
	return &cobra.Command{
		Use:     "install DIR",
		Short:   "Copy this binary to a directory, for an init container",
		Long:    installLong,
		Example: installExamples,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 || args[0] == "" {
				return errors.New("give one directory, as in: lanekeeper install /plugins")
			}
			return nil
		},
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
		RunE: func(cmd *cobra.Command, args []string) error {
			target := filepath.Join(args[0], "lanekeeper")
			if runtime.GOOS == "windows" {
				target += ".exe"
			}
			err := copySelf(target)
			if err != nil {
				return fmt.Errorf("cannot install %s: %w; give a directory that exists and that this user can write, "+
					"such as a mounted emptyDir", target, cmp.Or(errors.Unwrap(err), err))
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "Installed lanekeeper %s as %s\n", version.Version, target)
			return err
		},
	}
}

// copySelf replaces target by a rename, so a reader never finds half a binary and a running copy is undisturbed.
// It makes no directory: in a container, a missing one means a volume that is not mounted.
func copySelf(target string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	in, err := os.Open(self)
	if err != nil {
		return err
	}
	defer in.Close()
	// The controller's container may run as another user.
	return atomicfile.Replace(&atomicfile.File{Path: target, Content: in, Mode: 0o755})
}
