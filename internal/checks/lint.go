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

// LintCheck describes a finding that only lint reports.
type LintCheck struct{ ID, Severity, Summary string }

// OfLint lists every LintCheck.
func OfLint() []LintCheck {
	return []LintCheck{
		{UnreadableFile, "error", "A file is missing, too large, or not YAML or JSON."},
		{NotRendered, "error", "A chart, kustomization or other source of manifests cannot be rendered."},
		{EmptyInput, "error", "The input has no Kubernetes object."},
		{DuplicateObject, "error", "Two files define one object differently."},
		{MissingObject, "error", "An object that a Rollout names is missing, or a selector matches nothing."},
		{InvalidRollout, "error", "The controller would refuse the Rollout, or could not carry out a step."},
		{InvalidObject, "error", "Kubernetes would refuse an object that a Rollout names."},
		{RepeatedKey, "error", "A Rollout, or an object that it names, has one key twice."},
		{UnknownField, "error", "A Rollout has a field that Argo Rollouts does not know."},
		{InvalidConfig, "error", "The plugin's block has an unknown key or a wrong value."},
		{CannotRoute, "error", "The plugin would refuse a step."},
		{PartlyRouted, "warning", "The plugin would carry out a step with a Warning event."},
		{ClaimedTwice, "error", "Two Rollouts name the same Service, destination, subset or ALB action."},
		{SharedLimit, "warning", "Rollouts that share an object exceed a limit when updated together."},
		{CanaryInManifest, "warning", "A manifest gives the canary weight, or pins a pod template hash."},
		{MissingIgnoreRule, "warning", "An Argo CD Application's syncs would undo part of an update."},
	}
}
