package ignorerules

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/itchyny/gojq"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/service"
)

// jqTimeout is Argo CD's limit on one expression.
const jqTimeout = time.Second

// CheckApplication returns an error for each rule, option or annotation that an Argo CD Application lacks for
// these objects. It runs the Application's rules, so their spelling does not matter.
func CheckApplication(ctx context.Context, app resource.Object, objects []*Object) (errs []error) {
	options := resource.List(app, "spec", "syncPolicy", "syncOptions")
	has := func(option string) bool { return slices.Contains(options, any(option)) }
	diffsOnServer, keepsLive := hasOption(app, compareOptions, serverSideDiff), has("RespectIgnoreDifferences=true")
	name, remedy := "Application "+resource.String(app, "metadata", "name"), "lanekeeper ignore-rules --for argocd"
	if has(serverSide) {
		remedy += " --server-side"
	}
	remedy = "merge the output of " + remedy + " into the Application"

	var routed *Object
	for _, o := range objects {
		v := comparison{rules: o.rulesIn(app), onServer: diffsOnServer, strict: diffsOnServer || has(serverSide)}
		if unignored := v.firstUnignored(ctx, o); unignored != "" {
			errs = append(errs, o.Errorf("%s does not ignore %s, so a sync undoes that part of an update", name, unignored).
				WithHint("%s", remedy))
		}
		if routed == nil && o.Kind != service.Kind {
			routed = o
		}
	}
	if routed != nil && !has(outOfSyncOnly) && !keepsLive {
		errs = append(errs, routed.Errorf("%s lacks the sync option %s, so a sync of any other object resets this one",
			name, outOfSyncOnly).WithHint("%s", remedy))
	}
	if routed != nil && has(serverSide) && !diffsOnServer {
		errs = append(errs, routed.Errorf("%s lacks the compare option %s, so the API server's defaults count as drift",
			name, serverSideDiff).WithHint("%s", remedy))
	}
	if has(serverSide) && !keepsLive {
		errs = append(errs, CheckServerSide(objects)...)
	}
	return errs
}

// rulesIn returns the items of an Application's ignoreDifferences that apply to the object.
func (o *Object) rulesIn(app resource.Object) (rules []any) {
	for _, rule := range resource.List(app, "spec", "ignoreDifferences") {
		inGroup, _ := path.Match(resource.String(rule, "group"), o.group())
		ofKind, _ := path.Match(resource.String(rule, "kind"), o.Kind.Name)
		allows := func(key, value string) bool { return slices.Contains([]string{"", value}, resource.String(rule, key)) }
		if inGroup && ofKind && allows("name", o.Name) && allows("namespace", o.Namespace) {
			rules = append(rules, rule)
		}
	}
	return rules
}

// comparison is how an Application compares one object with Git.
type comparison struct {
	rules []any
	// strict is false for a client-side diff, which overlooks every key that Git lacks.
	strict bool
	// onServer is true if Git's side is the result of a dry run.
	onServer bool
}

func (v comparison) each(key string) (texts []string) {
	for _, rule := range v.rules {
		for _, text := range resource.List(rule, key) {
			texts = append(texts, resource.String(text))
		}
	}
	return texts
}

// firstUnignored returns in jq a difference that the rules do not ignore in some version of an object, or "" if there
// is none.
func (v comparison) firstUnignored(ctx context.Context, o *Object) string {
	writer := "lanekeeper"
	if o.Kind == service.Kind {
		writer = "rollouts-controller"
	}
	// The printed rules need no run, which would take long on an object that many Rollouts share.
	if sets.New(v.each("jqPathExpressions")...).HasAll(o.Expressions()...) ||
		slices.Contains(v.each("managedFieldsManagers"), writer) {
		return ""
	}
	remove := v.compile()
	for _, live := range o.versions {
		git := o.git
		if v.onServer {
			git = withMetadataOf(git, live)
		}
		for _, d := range compare(o.Kind, remove(ctx, git), remove(ctx, live), names{}) {
			if v.strict || !d.inNewField {
				return d.jq()
			}
		}
	}
	return ""
}

// withMetadataOf adds the labels and annotations that only live has, as a dry run does. A rule may depend on them.
func withMetadataOf(git, live resource.Object) resource.Object {
	for _, key := range []string{"labels", "annotations"} {
		both := resource.Object{}
		maps.Copy(both, resource.Map(live, "metadata", key))
		maps.Copy(both, resource.Map(git, "metadata", key))
		git = resource.With(git, both, "metadata", key)
	}
	return git
}

// compile returns a function that removes what the rules ignore. Like Argo CD, it skips a rule that fails. The
// expressions may come from anyone's pull request, so each has jqTimeout, and can read no file and no variable.
func (v comparison) compile() func(context.Context, resource.Object) resource.Object {
	var programs []*gojq.Code
	for _, expression := range v.each("jqPathExpressions") {
		if query, err := gojq.Parse("del(" + expression + ")"); err == nil {
			if program, err := gojq.Compile(query); err == nil {
				programs = append(programs, program)
			}
		}
	}
	return func(ctx context.Context, object resource.Object) resource.Object {
		text := []byte(resource.Text(object))
		for _, pointer := range v.each("jsonPointers") {
			patch, _ := jsonpatch.DecodePatch(fmt.Appendf(nil, `[{"op": "remove", "path": %s}]`, resource.Text(pointer)))
			if patched, err := patch.Apply(text); err == nil && strings.HasPrefix(pointer, "/") {
				text = patched
			}
		}
		var value resource.Object
		_ = json.Unmarshal(text, &value) // It is the JSON of an object.
		for _, program := range programs {
			limited, cancel := context.WithTimeout(ctx, jqTimeout)
			result, _ := program.RunWithContext(limited, value).Next()
			cancel()
			if rest, ok := result.(resource.Object); ok {
				value = rest
			}
		}
		return value
	}
}
