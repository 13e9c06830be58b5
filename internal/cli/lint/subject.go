package lint

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/checks"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/manifest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/preview"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/config"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

var keySeparators = regexp.MustCompile(`[.\[\]]+`)

// subject is one Rollout and what has been found about it. One goroutine has it at a time.
type subject struct {
	ref     traffic.Ref
	source  manifest.Object
	files   *preview.Files
	options Options

	// ro is nil if the Rollout does not decode.
	ro         *v1alpha1.Rollout
	usesPlugin bool
	loader     config.Loader
	config     config.Config
	// peak is the stage that asks the most of the objects. It is nil unless the update can be played.
	peak *preview.Stage

	findings []Finding
	// said maps each message to its finding's index.
	said map[string]int
}

func newSubject(files *preview.Files, ref traffic.Ref, options Options) *subject {
	source, _ := files.Find(ref)
	return &subject{ref: ref, source: source, files: files, options: options, said: map[string]int{}}
}

// report adds each error once, with the highest severity that it was given. One that
// has no id of its own gets id. One about the Rollout that names no field is put at path.
func (s *subject) report(id string, severity Severity, path []string, errs ...error) {
	for _, err := range traffic.Flatten(errs...) {
		about, message, remedy := words(err, s.ref)
		finding := Finding{Rollout: s.ref.Path(), Check: idOf(err, id), Severity: severity, Message: message, Remedy: remedy}
		if i, repeated := s.said[message]; repeated {
			if severity == Error && s.findings[i].Severity == Warning {
				s.findings[i].Severity, s.findings[i].Check = Error, finding.Check
			}
			continue
		}
		missing := finding.Check == checks.MissingObject || errors.Is(err, traffic.ErrNoMatch)
		if missing && s.options.IgnoreMissing || slices.Contains(s.config.IgnoreChecks, finding.Check) {
			continue
		}
		if missing {
			finding.Remedy += " (if it is kept elsewhere, give --ignore-missing)"
		}
		finding.File, finding.Line = s.locate(err, about, path)
		s.said[message] = len(s.findings)
		s.findings = append(s.findings, finding)
	}
}

func idOf(err error, otherwise string) string {
	finding, hasID := errors.AsType[*traffic.Finding](err)
	switch {
	case hasID:
		return finding.ID
	case errors.Is(err, preview.ErrDuplicate):
		return checks.DuplicateObject
	case errors.Is(err, traffic.ErrNotFound), errors.Is(err, traffic.ErrNoMatch):
		return checks.MissingObject
	case errors.Is(err, traffic.ErrClaimed):
		return checks.ClaimedTwice
	}
	return otherwise
}

// locate finds the line to edit: in the object that an error is about, or else in the Rollout.
func (s *subject) locate(err error, about traffic.Ref, path []string) (file string, line int) {
	if field, ok := errors.AsType[*preview.FieldError](err); ok {
		return s.source.File, s.source.LineOf(field.Path...)
	}
	if key, ok := errors.AsType[*config.UnknownKeyError](err); ok {
		return s.source.File, s.source.LineOf(s.blockPath(keySeparators.Split(key.Path, -1)...)...)
	}
	if about == s.ref {
		return s.source.File, s.source.LineOf(path...)
	}
	if found, ok := s.files.Find(about); ok {
		return found.File, found.Line
	}
	named := pathOfName(s.source.Object, preview.CanaryPath(), about.Name)
	if named != nil && !slices.Contains(path, "workloadRef") {
		path = named
	}
	return s.source.File, s.source.LineOf(path...)
}

// blockPath is the path of a key in the plugin's block.
func (s *subject) blockPath(keys ...string) []string {
	return append(preview.CanaryPath("trafficRouting", "plugins", s.loader.Name), keys...)
}

func mentionsPlugin(text string) bool { return strings.Contains(strings.ToLower(text), "lanekeeper") }
