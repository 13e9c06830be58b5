package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/atomicfile"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/manifest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/migrate"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/preview"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/config"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

type migrateSettings struct {
	paths   []string
	write   bool
	options migrate.Options
}

const migrateLong = `Edit manifests so that their Rollouts use Lanekeeper. The alb, istio, nginx and traefik blocks, and
a block for argoproj-labs/gatewayAPI, move under the plugin's name. Kustomize patches are edited to
match. Comments, layout and other documents stay as they are. It needs no cluster.

It prints the edited manifests, and on standard error what will behave differently and what you
must edit by hand. Give it a base together with all its overlays: it builds them with your kustomize
or kubectl, and moves each kustomization whole or not at all.

It exits with 1 if it had to leave a file that may hold a Rollout, such as a Helm template. The
other files are still converted. Apply the result only to Rollouts that are not in an update.`

const migrateExamples = `  # Print a manifest as it would be with Lanekeeper
  lanekeeper migrate -f rollout.yaml

  # Edit every manifest below a directory
  lanekeeper migrate -w -f manifests/

  # Move back to the built-in routers
  lanekeeper migrate --reverse -w -f manifests/`

func newMigrate() *cobra.Command {
	var settings migrateSettings
	cmd := &cobra.Command{
		Use:     "migrate -f FILE|DIR|-",
		Short:   "Edit manifests to move Rollouts to Lanekeeper, or back",
		Long:    migrateLong,
		Example: migrateExamples,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("migrate takes no arguments; give each file or directory as -f %s", args[0])
			}
			return nil
		},
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, _ []string) error { return settings.run(cmd) },
	}
	flags := cmd.Flags()
	flags.StringArrayVarP(&settings.paths, "filename", "f", nil, filenameUsage)
	flags.BoolVarP(&settings.write, "write", "w", false, "edit the files in place, each whole or not at all")
	flags.BoolVar(&settings.options.Reverse, "reverse", false,
		"move back to the built-in routers and the Gateway API plugin; what they cannot do is refused")
	flags.StringVar(&settings.options.Plugin, "plugin-name", config.DefaultName,
		"the plugin's `name` in argo-rollouts-config")
	_ = cmd.MarkFlagFilename("filename", "yaml", "yml", "json")
	return cmd
}

func (s *migrateSettings) check() error {
	owner, name, _ := strings.Cut(s.options.Plugin, "/")
	switch {
	case len(s.paths) == 0:
		return errors.New("no manifest is given; add -f FILE, -f DIR or -f -")
	case s.write && slices.Contains(s.paths, "-"):
		return errors.New("standard input cannot be rewritten in place; leave out -w, or give a file")
	case owner == "" || name == "" || strings.ContainsAny(s.options.Plugin, " \t\r\n"):
		return fmt.Errorf("--plugin-name is %q; give it as argo-rollouts-config does, such as %s", s.options.Plugin,
			config.DefaultName)
	case s.options.Plugin == config.GatewayPluginName:
		return fmt.Errorf("under the name %s, Lanekeeper reads that plugin's block as it is, and no other router; "+
			"give another --plugin-name, or leave the manifests as they are", s.options.Plugin)
	}
	return nil
}

func (s *migrateSettings) run(cmd *cobra.Command) error {
	if err := s.check(); err != nil {
		return err
	}
	m, err := s.rewrite(cmd.Context(), cmd.InOrStdin())
	if err != nil {
		return err
	}
	output := m.summary.Bytes()
	if s.write {
		err = atomicfile.Replace(m.changed...)
	} else {
		output = joinTexts(m.texts)
	}
	if err == nil {
		_, err = cmd.OutOrStdout().Write(output)
	}
	if err != nil {
		return err
	}
	return s.printWarningsAndEdits(cmd, &m)
}

// printWarningsAndEdits prints the warnings, and last what is left to do.
func (s *migrateSettings) printWarningsAndEdits(cmd *cobra.Command, m *migration) error {
	for _, warning := range distinct(m.warnings) {
		cmd.PrintErrln(paletteFor(cmd.ErrOrStderr()).yellow("Warning:"), printable(warning))
	}
	edits := distinct(m.handEdits)
	switch {
	case len(edits) > 0:
		cmd.PrintErrln("Edit by hand:")
		for _, edit := range edits {
			printLine(cmd.ErrOrStderr(), "  %s", edit)
		}
	case len(m.changed) == 0 && s.options.Reverse:
		cmd.PrintErrf("Nothing to move: no Rollout has a block for %s.\n", s.options.Plugin)
	case len(m.changed) == 0:
		cmd.PrintErrf("Nothing to move: no Rollout has a built-in block (%s), or one for %s.\n",
			migrate.Routers(), config.GatewayPluginName)
	}
	if m.unconverted > 0 {
		return fmt.Errorf("converted %s, and could not convert %s; see the list above",
			count(len(m.changed), "file"), count(m.unconverted, "file"))
	}
	return nil
}

// migration is all inputs after the move, in memory.
type migration struct {
	// texts are to be printed. With -w, changed are to be written and summary is to be printed.
	texts   []manifest.Text
	changed []*atomicfile.File
	summary bytes.Buffer

	warnings, handEdits []string
	// unconverted counts the files that may have a Rollout, and were left as they are.
	unconverted     int
	skippedTemplate bool
}

// rewrite converts all inputs in memory, and goes on after a file that it cannot convert. It fails only on a wrong
// path, or past a limit.
func (s *migrateSettings) rewrite(ctx context.Context, stdin io.Reader) (m migration, err error) {
	paths, err := manifest.Expand(s.paths, func(path string) bool {
		return manifest.IsManifest(path) || manifest.IsTemplate(path)
	})
	if err != nil {
		return m, err
	}
	var inputs []*migrate.Input
	texts := map[*migrate.Input]manifest.Text{} // as they were read, of the inputs that are to be printed or written
	var tally manifest.Tally
	for _, path := range distinctBy(paths, migrate.RealPath) {
		text, err := manifest.Read(path, stdin)
		if manifest.IsTemplate(path) && text.Skippable(s.paths) {
			continue
		}
		input := &migrate.Input{Path: path}
		inputs = append(inputs, input)
		if err != nil && slices.Contains(s.paths, path) {
			return m, err
		} else if err != nil {
			input.Failed = true
			input.HandEdits = []string{err.Error()}
			continue
		}
		result, err := migrate.Rewrite(text, s.options)
		if err != nil {
			input.HandEdits = s.handEditsOrSkip(&m, text, err)
			input.Failed = len(input.HandEdits) > 0
			continue
		}
		result.Objects = slices.DeleteFunc(result.Objects, func(o manifest.Object) bool { return !preview.Reads(o.Object) })
		if input.Result = result; result.Changed() || !s.write {
			texts[input], err = text, tally.AddText(text)
		} else {
			input.UTF8 = nil
		}
		if err := cmp.Or(err, tally.Add(result.Objects...)); err != nil {
			return m, err
		}
	}
	reasons, err := migrate.HoldOverlays(ctx, s.paths, s.write, inputs, s.options)
	if err != nil {
		return m, err
	}
	objects, moved := m.collect(inputs, texts)
	m.handEdits = append(m.handEdits, reasons...)
	if len(moved) > 0 && !s.options.Reverse {
		m.warnings = append(m.warnings, migrate.Review(ctx, objects, moved)...)
	}
	return m, nil
}

// collect adds what has become of each input. It returns the routed objects, and the Rollouts that have moved.
func (m *migration) collect(
	inputs []*migrate.Input, texts map[*migrate.Input]manifest.Text,
) (objects, moved []manifest.Object) {
	for _, input := range inputs {
		text, isKept := texts[input]
		m.handEdits = append(m.handEdits, input.HandEdits...)
		switch {
		case input.Failed:
			m.unconverted++
		case input.Held:
			m.unconverted++
			m.warnings = append(m.warnings, input.Path+" stays as it is, for the sake of a kustomization in the list below")
		case input.Changed():
			text.UTF8 = input.UTF8
			m.changed = append(m.changed, &atomicfile.File{Path: input.Path, Content: bytes.NewReader(text.Encode())})
			m.warnings, moved = append(m.warnings, input.Warnings...), append(moved, input.Rollouts...)
			if input.Patched {
				printLine(&m.summary, "%s: patches edited", input.Path)
			} else {
				printLine(&m.summary, "%s: Rollouts moved: %d", input.Path, input.Moved)
			}
		}
		if !input.Held {
			objects = append(objects, input.Objects...)
		}
		if isKept {
			m.texts = append(m.texts, text)
		}
	}
	return objects, moved
}

// handEditsOrSkip returns the hand edits of a file that cannot be converted. A file that needs none is skipped with a
// warning, and all skipped templates share one.
func (s *migrateSettings) handEditsOrSkip(m *migration, text manifest.Text, err error) (edits []string) {
	isTemplate := errors.Is(err, manifest.ErrTemplate) || manifest.IsTemplate(text.Name)
	switch {
	case text.Skippable(s.paths) && !isTemplate:
		m.warnings = append(m.warnings, text.Name+" is skipped: it cannot be read as a manifest, and has no trafficRouting")
	case text.Skippable(s.paths):
		if !m.skippedTemplate {
			m.warnings = append(m.warnings, text.Name+" is skipped, as is every template that has no trafficRouting")
		}
		m.skippedTemplate = true
	case !isTemplate || !bytes.Contains(text.UTF8, []byte("trafficRouting")):
		for _, part := range traffic.Flatten(err) {
			edits = append(edits, part.Error())
		}
	default:
		edits = migrate.TemplateEdits(text, s.options)
	}
	return edits
}

// joinTexts gives one text in its own encoding, and several as one YAML stream in UTF-8.
func joinTexts(texts []manifest.Text) []byte {
	if len(texts) == 1 {
		return texts[0].Encode()
	}
	var out bytes.Buffer
	for _, text := range texts {
		fmt.Fprintf(&out, "---\n# Source: %s\n%s", printable(text.Name), text.UTF8)
		if !bytes.HasSuffix(out.Bytes(), []byte("\n")) {
			out.WriteByte('\n')
		}
	}
	return out.Bytes()
}
