package ignorerules

import (
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"go.yaml.in/yaml/v3"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/service"
)

// Argo CD's annotations and options.
const (
	compareOptions = "argocd.argoproj.io/compare-options"
	syncOptions    = "argocd.argoproj.io/sync-options"

	// A sync applies Git's weights whatever the rules say, so it must skip the objects that have not been edited.
	outOfSyncOnly = "ApplyOutOfSyncOnly=true"
	serverSide    = "ServerSideApply=true"
	clientSide    = "ServerSideApply=false"
	// Without it, server-side apply is predicted without a CRD's defaults, and a route that omits them is never in sync.
	// It is left off for client-side apply, where Argo CD would then miss an edit that only removes a field.
	serverSideDiff = "ServerSideDiff=true"
)

// ErrSelectorReplaced is the cause of CheckServerSide's errors.
var ErrSelectorReplaced = errors.New("a server-side apply of any edit makes it select every revision for a moment")

// application is the part of an Argo CD Application that holds the rules.
type application struct {
	APIVersion string `yaml:"apiVersion"`
	Kind       string `yaml:"kind"`
	Metadata   struct {
		Annotations map[string]string `yaml:"annotations,omitempty"`
	} `yaml:"metadata,omitempty"`
	Spec struct {
		SyncPolicy struct {
			SyncOptions []string `yaml:"syncOptions"`
		} `yaml:"syncPolicy"`
		IgnoreDifferences []ignoreDifference `yaml:"ignoreDifferences"`
	} `yaml:"spec"`
}

type ignoreDifference struct {
	Group             string   `yaml:"group,omitempty"`
	Kind              string   `yaml:"kind"`
	Namespace         string   `yaml:"namespace,omitempty"`
	Name              string   `yaml:"name"`
	JQPathExpressions []string `yaml:"jqPathExpressions"`
}

// WriteArgoCD prints the rules as a fragment of an Application, for client-side or for server-side apply. It uses
// neither RespectIgnoreDifferences, which copies a whole live list so that edits to routes never land, nor
// managedFieldsManagers, which hides a whole list.
func WriteArgoCD(w io.Writer, updates []Update, objects []*Object, serverSideApply bool) error {
	app := application{APIVersion: "argoproj.io/v1alpha1", Kind: "Application"}
	app.Spec.SyncPolicy.SyncOptions = []string{outOfSyncOnly}
	comment := "# Merge this into the Application. If that has " + serverSide + ", print it with --server-side.\n"
	if serverSideApply {
		app.Metadata.Annotations = map[string]string{compareOptions: serverSideDiff}
		app.Spec.SyncPolicy.SyncOptions = []string{outOfSyncOnly, serverSide}
		app.Spec.IgnoreDifferences = experimentRules(updates)
		comment = "# Merge this into the Application.\n"
	}
	for _, o := range objects {
		app.Spec.IgnoreDifferences = append(app.Spec.IgnoreDifferences, ignoreDifference{
			Group: o.group(), Kind: o.Kind.Name, Namespace: o.namespace, Name: o.Name, JQPathExpressions: o.Expressions(),
		})
	}
	return writeYAML(w, comment, app)
}

// experimentRules returns rules for the empty fields that the controller adds to an experiment step when it stores a
// new revision. Steps are applied as a whole, so a server-side diff takes those fields for drift.
func experimentRules(updates []Update) (rules []ignoreDifference) {
	const experiment = ".spec.strategy.canary.steps[]?.experiment"
	isExperiment := func(step v1alpha1.CanaryStep) bool { return step.Experiment != nil }
	for _, update := range updates {
		if slices.ContainsFunc(rollout.Canary(update.Rollout).Steps, isExperiment) {
			rules = append(rules, ignoreDifference{
				Group: v1alpha1.SchemeGroupVersion.Group, Kind: "Rollout", Name: update.Rollout.Name,
				JQPathExpressions: []string{
					experiment + ".analysisRunMetadata | select(. == {})",
					experiment + ".templates[]?.metadata | select(. == {})",
				},
			})
		}
	}
	return rules
}

// CheckServerSide returns an error for each Service that would lose its hash to a server-side apply. A selector
// is applied as a whole, and no setting of an Application exempts one object.
func CheckServerSide(objects []*Object) (errs []error) {
	for _, o := range objects {
		if o.Kind == service.Kind && !hasOption(o.git, syncOptions, clientSide) {
			errs = append(errs, o.Errorf("%w", ErrSelectorReplaced).
				WithHint("give it the annotation %s: %s", syncOptions, clientSide))
		}
	}
	return errs
}

// hasOption reports whether an annotation lists an option.
func hasOption(object resource.Object, annotation, option string) bool {
	return slices.ContainsFunc(strings.Split(resource.Annotation(object, annotation), ","), func(given string) bool {
		return strings.TrimSpace(given) == option
	})
}

func writeYAML(w io.Writer, comment string, value any) error {
	if _, err := io.WriteString(w, comment); err != nil {
		return err
	}
	encoder := yaml.NewEncoder(w)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	if err := encoder.Encode(value); err != nil {
		return err
	}
	return encoder.Close()
}
