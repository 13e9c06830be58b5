package doctor

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/config"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/kube"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/policy"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/service"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

func (e *diagnosis) neededPermissions(ctx context.Context, cfg config.Config, read []traffic.Ref) []kube.Permission {
	permissions := []kube.Permission{
		{Verb: "patch", Kind: traffic.Rollout, Subresource: "status", Namespace: e.Namespace},
	}
	need := func(kind *traffic.Kind, namespace string, verbs ...string) {
		for _, verb := range verbs {
			permission := kube.Permission{Verb: verb, Kind: kind, Namespace: namespace}
			if !slices.Contains(permissions, permission) {
				permissions = append(permissions, permission)
			}
		}
	}
	need(service.Kind, e.Namespace, "get")
	need(traffic.ReplicaSet, e.Namespace, "list")
	for _, definition := range config.Routers(nil) {
		if !cfg.Has(definition.Name) {
			continue
		}
		for _, kind := range definition.Lists {
			found, _ := e.Client.List(ctx, kind, e.Namespace, e.started)
			if len(found) > 0 {
				need(kind, e.Namespace, "list")
			}
		}
	}
	for _, router := range cfg.Routers {
		for _, target := range router.Targets(rollout.Key(e.ro)) {
			if target.Kind.NoListOrPatch {
				need(target.Kind, target.Namespace, "get", "watch", "update")
			} else {
				need(target.Kind, target.Namespace, "get", "list", "watch", "patch")
			}
			if target.Creates {
				need(target.Kind, target.Namespace, "create")
			}
		}
	}
	for _, selector := range traffic.Selectors(rollout.Key(e.ro), cfg.Routers...) {
		need(selector.Kind, selector.Namespace, "get", "list", "watch", "patch")
	}
	slices.SortFunc(read, func(a, b traffic.Ref) int { return cmp.Compare(a.String(), b.String()) })
	for _, ref := range read {
		switch {
		case !ref.Kind.Optional: // Stock RBAC covers it.
		case ref.Kind == policy.EnvoyFilter: // The check gives no Warning of its own for this right.
			need(ref.Kind, "", "list", "watch")
		case ref.IsList():
			need(ref.Kind, cmp.Or(ref.ListNamespace(), e.Namespace), "list", "watch")
		case ref.Kind.Unwatched:
			need(ref.Kind, ref.Namespace, "get")
		default:
			need(ref.Kind, ref.Namespace, "get", "list", "watch")
		}
	}
	return permissions
}

func (e *diagnosis) checkPermissions(
	ctx context.Context, controllerNamespace string, cfg config.Config, read []traffic.Ref,
) {
	account := "ServiceAccount " + controllerNamespace + "/" + e.Account
	var lacking []string
	level, remedy := Warning, "restore Argo Rollouts' stock role"
	for _, permission := range e.neededPermissions(ctx, cfg, read) {
		if permission.Kind.InPrimaryCluster && !e.Client.IsLocal(ctx, permission.Kind) {
			continue // The primary cluster knows another user.
		}
		words := fmt.Sprintf("%s %s (%s) in %s", permission.Verb,
			path.Join(permission.Kind.Resource, permission.Subresource),
			permission.Kind.APIVersion, cmp.Or(permission.Namespace, "the cluster"))
		if _, known := e.permissions[account+words]; !known {
			allowed, err := e.allowed(ctx, types.NamespacedName{Namespace: controllerNamespace, Name: e.Account}, permission)
			if err != nil {
				e.add(Warning, "rbac", fmt.Sprintf("not checked: %v", err),
					"run doctor as a user who may create SubjectAccessReviews")
				return
			}
			e.permissions[account+words] = allowed
		}
		if !e.permissions[account+words] {
			lacking = append(lacking, words)
			remedy = cmp.Or(permission.Kind.Grant, remedy)
			if permission.Kind.Optional { // Routing works, and a check says what it lacks.
				remedy = permission.Kind.GrantToRead()
			} else if permission.Verb != "watch" || !permission.Kind.NeedsRole {
				level = Fault // Without watch, routing works and only notices changes later.
			}
		}
	}
	if len(lacking) > 0 {
		e.add(level, "rbac", account+" may not "+strings.Join(lacking, ", "),
			remedy+", or give --service-account and --controller-namespace if the controller runs as another")
		return
	}
	e.ok("rbac", "%s may read and write the routed objects", account)
}

// allowed reports whether the account has a permission. Update will do for patch on the kinds where the plugin falls
// back to it.
func (e *diagnosis) allowed(
	ctx context.Context, account types.NamespacedName, permission kube.Permission,
) (bool, error) {
	allowed, err := e.Client.Allowed(ctx, account, permission)
	fallsBack := permission.Verb == "patch" && permission.Kind.NeedsRole
	if allowed || err != nil || !fallsBack {
		return allowed, err
	}
	permission.Verb = "update"
	return e.Client.Allowed(ctx, account, permission)
}
