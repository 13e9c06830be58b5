package checks

// The ids of what lint finds besides the checks.
const (
	UnreadableFile    = "unreadable-file"
	NotRendered       = "not-rendered"
	EmptyInput        = "empty-input"
	DuplicateObject   = "duplicate-object"
	MissingObject     = "missing-object"
	InvalidRollout    = "invalid-rollout"
	InvalidObject     = "invalid-object"
	RepeatedKey       = "repeated-key"
	UnknownField      = "unknown-field"
	InvalidConfig     = "invalid-config"
	CannotRoute       = "cannot-route"
	PartlyRouted      = "partly-routed"
	ClaimedTwice      = "claimed-twice"
	SharedLimit       = "shared-limit"
	CanaryInManifest  = "canary-in-manifest"
	MissingIgnoreRule = "missing-ignore-rule"
)

// LintCheck is something that only lint has an id for.
type LintCheck struct{ ID, Severity, Summary string }

// OfLint lists them.
func OfLint() []LintCheck {
	return []LintCheck{
		{UnreadableFile, "error", "A file is missing, is not YAML or JSON, or is past a limit."},
		{NotRendered, "error", "A chart or kustomization does not render, its tool is missing, " +
			"or something that may hold a Rollout cannot be rendered here."},
		{EmptyInput, "error", "The input has no Kubernetes object, as when the command before a pipe has failed."},
		{DuplicateObject, "error", "Two files define one object differently, as two environments do."},
		{MissingObject, "error", "The input lacks an object that a Rollout names, or a selector matches nothing."},
		{InvalidRollout, "error", "The controller would refuse the Rollout, or could not carry out one of its steps."},
		{InvalidObject, "error", "Kubernetes would refuse an object that a Rollout names, " +
			"for a misspelt kind or a number in quotes."},
		{RepeatedKey, "error", "A Rollout, or an object that it names, has one key twice. Only the last value counts."},
		{UnknownField, "error", "A Rollout has a field that Argo Rollouts does not know, so the field has no effect."},
		{InvalidConfig, "error", "The plugin's block has an unknown key or a wrong value."},
		{CannotRoute, "error", "The plugin would refuse a step, as it does when a named route does not exist."},
		{PartlyRouted, "warning", "The plugin would carry a step out with a Warning event, as when one router cannot."},
		{ClaimedTwice, "error", "Two Rollouts name the same Service, destination, subset or ALB action."},
		{SharedLimit, "warning", "Each Rollout fits alone, but not while the others that share its objects are updated."},
		{CanaryInManifest, "warning", "A manifest gives the canary weight, or pins a pod template hash. " +
			"Each sync then moves traffic until it is repaired."},
		{MissingIgnoreRule, "warning", "An Argo CD Application lacks an ignore rule, an option or an annotation, " +
			"so its syncs undo part of an update."},
	}
}
