package migrate

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/manifest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/config"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

var (
	nameReferences = regexp.MustCompile(`(?m)^["']?nameReference["']?:`)
	// routerPath finds a path that leads into trafficRouting, in any notation.
	routerPath = regexp.MustCompile(
		`/?spec[./]strategy[./]canary[./]trafficRouting[./](?:\[[^\s\]]*\]|\\/|[^\s"',}\]\\])+`)
)

// handEdits says what to change in a file that holds routing outside a Rollout, as Helm values and
// Argo CD's Applications do. Each begins with the file and the line. objects are the file's.
func handEdits(text manifest.Text, objects []manifest.Object, options Options) (edits []string) {
	if !bytes.Contains(text.UTF8, []byte(routingPath[3])) || nameReferences.Match(text.UTF8) {
		return nil // A nameReference file stays, and HoldOverlays asks for a second one.
	}
	plain := withoutComments(string(text.UTF8))
	edits = options.pathEdits(text.Name, plain)
	if len(objects) == 0 {
		if found := outlineOf(plain); len(options.pending(found)) > 0 {
			edits = append(edits, fmt.Sprintf("%s:%d: it has a router under trafficRouting; %s",
				text.Name, found.line, options.describe(options.pending(found))))
		}
	}
	for _, object := range objects {
		kind := resource.String(object.Object, "kind")
		if kind == "Rollout" || kind == "CustomResourceDefinition" {
			continue
		}
		if moves := options.pending(outlineOf(resource.Text(object.Object))); len(moves) > 0 {
			edits = append(edits, fmt.Sprintf("%s:%d: its %s has a router under trafficRouting; %s",
				text.Name, object.Line, kind, options.describe(moves)))
		}
	}
	return edits
}

// TemplateEdits says what to change in a template. There is none if the template has been changed already.
func TemplateEdits(text manifest.Text, options Options) []string {
	plain := withoutComments(string(text.UTF8))
	edits, found := options.pathEdits(text.Name, plain), outlineOf(plain)
	moves, where := options.pending(found), "in the template"
	if len(moves) == 0 && !options.chartValuesMoved(text.Name) {
		moves, where = options.possible(found), "in the values or the named template that fill trafficRouting"
	}
	if len(moves) == 0 {
		return edits
	}
	return append(edits, fmt.Sprintf("%s:%d: it is a template; %s, %s "+
		"(helm template | lanekeeper migrate%s -f - shows the result)",
		text.Name, found.line, where, options.describe(moves), options.flags()))
}

// chartValuesMoved reports whether the values files of a template's chart have the plugin's block, and no block that
// is still to move. A template that copies trafficRouting from them then needs no edit.
func (o Options) chartValuesMoved(template string) (moved bool) {
	end := strings.LastIndex("/"+filepath.ToSlash(template), "/templates/")
	if end < 0 || o.Reverse {
		return false
	}
	chart := filepath.Clean(template[:end])
	names, _ := fs.Glob(os.DirFS(chart), "values*.y*ml")
	for _, name := range names {
		values, err := manifest.Read(filepath.Join(chart, name), nil)
		found := outlineOf(withoutComments(string(values.UTF8)))
		if err != nil || len(o.pending(found)) > 0 {
			return false
		}
		moved = moved || has(found.keys, "plugins", o.Plugin)
	}
	return moved
}

func (o Options) flags() (flags string) {
	if o.Reverse {
		flags = " --reverse"
	}
	if o.Plugin != config.DefaultName {
		flags += " --plugin-name " + o.Plugin
	}
	return flags
}

// pending lists the moves of the keys that are written out. A template that has a branch for the new place needs none.
func (o Options) pending(found outline) []move {
	return slices.DeleteFunc(o.moves(), func(m move) bool {
		chooses := found.branches && (has(found.keys, m.to...) || has(found.filled, m.to[:len(m.to)-1]...))
		// Only the Gateway API plugin's block can take a setting.
		hasNoTarget := o.Reverse && m.isSetting() && !has(found.keys, "plugins", o.Plugin, gatewayKey)
		return !has(found.keys, m.from...) || chooses || hasNoTarget
	})
}

// possible lists the moves of the blocks that a template's {{ }} actions may write.
func (o Options) possible(found outline) []move {
	top, ours := has(found.filled), []string{"plugins", o.Plugin}
	return slices.DeleteFunc(o.moves(), func(m move) bool {
		if o.Reverse {
			return m.isSetting() || top || !has(found.filled, ours...)
		}
		return m.isSetting() || has(found.keys, ours...) || !top && !has(found.filled, m.from[:len(m.from)-1]...)
	})
}

func (m move) isSetting() bool { return slices.Contains(settings, m.to[len(m.to)-1]) }

// describe words some moves as one instruction.
func (o Options) describe(moves []move) string {
	var blocks, steps []string
	for _, m := range moves {
		from, to := strings.Join(m.from, "."), strings.Join(m.to, ".")
		switch key := m.to[len(m.to)-1]; {
		case slices.Contains(routers, key):
			blocks = append(blocks, key)
		case m.isSetting():
			steps = append(steps, "move "+from+" to "+to)
		default:
			steps = append(steps, "move the keys of "+from+" under "+to)
		}
	}
	if last := len(blocks) - 1; last >= 0 {
		names := "the " + blocks[last] + " block"
		if last > 0 {
			names = "the " + strings.Join(blocks[:last], ", ") + " and " + blocks[last] + " blocks"
		}
		step := "indent " + names + " under plugins." + o.Plugin
		if o.Reverse {
			step = "move " + names + " of plugins." + o.Plugin + " up to trafficRouting"
		}
		steps = append([]string{step}, steps...)
	}
	return strings.Join(steps, ", and ")
}

// pathEdits gives the new spelling of each path that leads into a block which moves.
func (o Options) pathEdits(file, text string) (edits []string) {
	number := 0
	for line := range strings.Lines(text) {
		number++
		if !strings.Contains(line, routingPath[3]) {
			continue
		}
		for _, path := range routerPath.FindAllString(line, -1) {
			if from, to := o.movePath(path); from != "" {
				edits = append(edits, fmt.Sprintf("%s:%d: change the path %s to %s",
					file, number, path, strings.Replace(path, from, to, 1)))
			}
		}
	}
	return edits
}
