package lint

import (
	"context"
	"errors"
	"regexp"
	"slices"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/checks"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/manifest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/preview"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/render"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/config"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

var keySeparators = regexp.MustCompile(`[.\[\]]+`)

// checkedRollout is one Rollout and what has been found about it. One goroutine has it at a time.
type checkedRollout struct {
	ref     traffic.Ref
	source  manifest.Object
	files   *preview.Files
	options Options
	// group has what is applied with the Rollout, and the Application, HelmRelease or Kustomization that names it.
	group render.Group
	// namespaceGuessed is set if neither the input nor the user has given the Rollouts a namespace.
	namespaceGuessed bool

	// ro is nil if the Rollout does not decode.
	ro         *v1alpha1.Rollout
	usesPlugin bool
	loader     config.Loader
	config     config.Config
	// peak is the stage that asks the most of the objects. It is nil unless the update can be played.
	peak *preview.Stage

	findings []Finding
	// indexByMessage maps each message to the index of its finding.
	indexByMessage map[string]int
}

func newCheckedRollout(files *preview.Files, ref traffic.Ref, options Options) *checkedRollout {
	source, _ := files.Find(ref)
	return &checkedRollout{ref: ref, source: source, files: files, options: options, indexByMessage: map[string]int{}}
}

// report adds a finding for each error, once, with the highest severity that it was given. An error without a check id
// gets id. An error about the Rollout that names no field is placed at path.
func (s *checkedRollout) report(id string, severity Severity, path []string, errs ...error) {
	for _, err := range traffic.Flatten(errs...) {
		about, message, remedy := splitError(err, s.ref)
		finding := Finding{
			Application: s.group.Application, Environment: s.group.Environment, Rollout: s.ref.Path(),
			Check: idOf(err, id), Severity: severity, Message: message, Remedy: remedy,
		}
		if i, repeated := s.indexByMessage[message]; repeated {
			if severity == Error && s.findings[i].Severity == Warning {
				s.findings[i].Severity, s.findings[i].Check = Error, finding.Check
			}
			continue
		}
		missing := finding.Check == checks.MissingObject || errors.Is(err, traffic.ErrNoMatch)
		if missing && s.lacksOnlyNamespace(about) {
			missing, finding.Remedy = false, "give -n "+about.Namespace+", since the input has it with no namespace"
		}
		if missing && s.options.IgnoreMissing || slices.Contains(s.config.IgnoreChecks, finding.Check) {
			continue
		}
		if missing {
			finding.Remedy += " (if it is kept elsewhere, give --ignore-missing)"
		}
		finding.File, finding.Line = s.locate(err, about, path)
		s.indexByMessage[message] = len(s.findings)
		s.findings = append(s.findings, finding)
	}
}

// nameOtherOwner rewords the finding about a Rollout that two Applications define, whose files may be the same.
func (s *checkedRollout) nameOtherOwner(ctx context.Context, other render.Group) {
	_, duplicate := s.files.Get(ctx, s.ref)
	if duplicate != nil && len(s.findings) > 0 && other.Owner != nil && other.Owner != s.group.Owner {
		s.findings[0].Message = other.Application + " defines it too, and differently"
		s.findings[0].Remedy = "give one of them another name, namespace or cluster, or lint each environment by itself"
	}
}

// lacksOnlyNamespace reports whether the input has an object, but lint has put it into the wrong namespace.
// helm template leaves the release's namespace out of most objects.
func (s *checkedRollout) lacksOnlyNamespace(ref traffic.Ref) bool {
	_, found := s.files.Find(traffic.Ref{Kind: ref.Kind, Namespace: s.ref.Namespace, Name: ref.Name})
	return found && s.namespaceGuessed && ref.Namespace != s.ref.Namespace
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
func (s *checkedRollout) locate(err error, about traffic.Ref, path []string) (file string, line int) {
	if field, ok := errors.AsType[*preview.FieldError](err); ok {
		found, _ := s.files.Find(about)
		return found.Place(field.Path...)
	}
	if step, ok := errors.AsType[*checks.StepError](err); ok {
		return s.source.Place(preview.StepPath(step.Index)...)
	}
	if key, ok := errors.AsType[*config.UnknownKeyError](err); ok {
		return s.source.Place(s.blockPath(keySeparators.Split(key.Path, -1)...)...)
	}
	if about == s.ref {
		return s.source.Place(path...)
	}
	if found, ok := s.files.Find(about); ok {
		return found.File, found.Line
	}
	named := pathOfName(s.source.Object, preview.CanaryPath(), about.Name)
	if named != nil && !slices.Contains(path, "workloadRef") {
		path = named
	}
	return s.source.Place(path...)
}

// blockPath is the path of a key in the plugin's block.
func (s *checkedRollout) blockPath(keys ...string) []string {
	return append(preview.CanaryPath("trafficRouting", "plugins", s.loader.Name), keys...)
}
