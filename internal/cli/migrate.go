package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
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

func newMigrate() *cobra.Command {
	var settings migrateSettings
	cmd := &cobra.Command{
		Use:   "migrate -f FILE|DIR|-",
		Short: "Move Rollouts from the built-in routers or the Gateway API plugin, or back",
		Long: "Migrate moves the alb, istio and nginx blocks of each Rollout, and its block for\n" +
			config.GatewayPluginName + ", under the plugin's name. It leaves comments, layout\n" +
			"and every other document as they are.\n\n" +
			"It converts what it can, and ends with a list of what needs a hand edit, such as a Helm\n" +
			"template. It prints the result, and the rest on standard error. It needs no cluster.",
		Example: "  lanekeeper migrate -f rollout.yaml\n" +
			"  lanekeeper migrate -w -f manifests/\n" +
			"  lanekeeper migrate --reverse -w -f manifests/",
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
	flags.StringArrayVarP(&settings.paths, "filename", "f", nil,
		"a manifest, a directory of them, or - for standard input; may be repeated")
	flags.BoolVarP(&settings.write, "write", "w", false, "rewrite the files in place, and print none")
	flags.BoolVar(&settings.options.Reverse, "reverse", false,
		"move back to the built-in routers and the Gateway API plugin")
	flags.StringVar(&settings.options.Plugin, "plugin-name", config.DefaultName,
		"the name under which the plugin is registered")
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
	return s.conclude(cmd, &m)
}

// conclude prints the warnings, and last what is left to do.
func (s *migrateSettings) conclude(cmd *cobra.Command, m *migration) error {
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
		cmd.PrintErrf("Nothing to move: no Rollout has a built-in alb, istio or nginx block, or one for %s.\n",
			config.GatewayPluginName)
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

// rewrite goes on after a file that it cannot convert. It fails only on a wrong path, or past a limit.
func (s *migrateSettings) rewrite(ctx context.Context, stdin io.Reader) (m migration, err error) {
	paths, err := manifest.Expand(s.paths)
	if err != nil {
		return m, err
	}
	var objects, moved []manifest.Object
	var renames []string
	var tally manifest.Tally
	for _, path := range distinctBy(paths, realPath) {
		text, err := manifest.Read(path, stdin)
		if err != nil && slices.Contains(s.paths, path) {
			return m, err
		} else if err != nil {
			m.leave(err)
			continue
		}
		result, err := migrate.Rewrite(text, s.options)
		if err != nil {
			s.passOver(&m, text, err)
			continue
		}
		routed := slices.DeleteFunc(result.Objects, func(o manifest.Object) bool { return !preview.Reads(o.Object) })
		objects, moved = append(objects, routed...), append(moved, result.Rollouts...)
		m.warnings, m.handEdits = append(m.warnings, result.Warnings...), append(m.handEdits, result.HandEdits...)
		renames = append(renames, migrate.RenameEdit(text))
		text.UTF8 = result.UTF8
		if result.Moved > 0 {
			m.changed = append(m.changed, &atomicfile.File{Path: path, Content: bytes.NewReader(text.Encode())})
			printLine(&m.summary, "%s: Rollouts moved: %d", path, result.Moved)
		}
		if result.Moved > 0 || !s.write {
			m.texts, err = append(m.texts, text), tally.AddText(text)
		}
		if err := cmp.Or(err, tally.Add(routed...)); err != nil {
			return m, err
		}
	}
	if len(moved) > 0 && !s.options.Reverse {
		m.warnings, m.handEdits = append(m.warnings, migrate.Review(ctx, objects, moved)...), append(m.handEdits, renames...)
	}
	return m, nil
}

// passOver notes a file that cannot be converted. All other templates get one note.
func (s *migrateSettings) passOver(m *migration, text manifest.Text, err error) {
	isTemplate := errors.Is(err, manifest.ErrTemplate)
	switch {
	case text.Skippable(s.paths) && !isTemplate:
		m.warnings = append(m.warnings, text.Name+" is skipped: it cannot be read as a manifest, and has no trafficRouting")
	case text.Skippable(s.paths):
		if !m.skippedTemplate {
			m.warnings = append(m.warnings, text.Name+" is skipped, as is every template that has no trafficRouting")
		}
		m.skippedTemplate = true
	case !isTemplate || !bytes.Contains(text.UTF8, []byte("trafficRouting")):
		m.leave(err)
	default:
		if edit := migrate.TemplateEdit(text, s.options); edit != "" {
			m.leave(errors.New(edit))
		}
	}
}

func (m *migration) leave(err error) {
	m.unconverted++
	for _, part := range traffic.Flatten(err) {
		m.handEdits = append(m.handEdits, part.Error())
	}
}

// realPath is the same for all paths that lead to one file.
func realPath(path string) string {
	target, _ := filepath.EvalSymlinks(path)
	return cmp.Or(target, path, ".")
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
