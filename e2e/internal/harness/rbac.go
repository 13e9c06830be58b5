package harness

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

// WithoutAPIGroup returns an entry of ControllerOptions.Env that takes one API group out of the stock ClusterRole.
// That controller is another user, so Writes does not show its requests.
func (c *Cluster) WithoutAPIGroup(t TB, group string) string {
	t.Helper()
	var rules []rbacv1.PolicyRule
	for _, rule := range c.stockRules(t) {
		rule.APIGroups = slices.DeleteFunc(rule.APIGroups, func(g string) bool { return g == group })
		if len(rule.APIGroups) > 0 {
			rules = append(rules, rule)
		}
	}
	user := fmt.Sprintf("limited%d", c.serial.Add(1))
	c.grant(t, user, rules)
	return c.kubeconfigOf(t, user)
}

// WithStockRole returns an entry of ControllerOptions.Env for a controller that has only the stock ClusterRole, and a
// function that gives it more rights. That controller is another user, so Writes does not show its requests.
func (c *Cluster) WithStockRole(t TB) (env string, grant func(...rbacv1.PolicyRule)) {
	t.Helper()
	user := fmt.Sprintf("stock%d", c.serial.Add(1))
	c.grant(t, user, c.stockRules(t))
	return c.kubeconfigOf(t, user), func(rules ...rbacv1.PolicyRule) { c.grant(t, user, rules) }
}

// OnCall returns a new user who has only the role that is shipped for people on call. Give it to --as.
func (ns *Namespace) OnCall() string {
	ns.t.Helper()
	return ns.onCall(func(user string, rules []rbacv1.PolicyRule) { ns.cluster.grant(ns.t, user, rules) })
}

// OnCallHere is OnCall with those rights in this namespace alone.
func (ns *Namespace) OnCallHere() string {
	ns.t.Helper()
	return ns.onCall(func(user string, rules []rbacv1.PolicyRule) {
		must(ns.t, ns.client.Create(ns.ctx, &rbacv1.Role{ObjectMeta: metav1.ObjectMeta{Name: user}, Rules: rules}))
		must(ns.t, ns.client.Create(ns.ctx, &rbacv1.RoleBinding{
			ObjectMeta: metav1.ObjectMeta{Name: user},
			RoleRef:    rbacv1.RoleRef{Kind: "Role", Name: user},
			Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: user}},
		}))
	})
}

func (ns *Namespace) onCall(grant func(user string, rules []rbacv1.PolicyRule)) string {
	ns.t.Helper()
	text, err := os.ReadFile(filepath.Join(ns.cluster.Root(), "deploy", "on-call", "role.yaml"))
	must(ns.t, err)
	var role rbacv1.ClusterRole
	must(ns.t, yaml.UnmarshalStrict(text, &role))
	user := fmt.Sprintf("oncall%d", ns.cluster.serial.Add(1))
	grant(user, role.Rules)
	ns.Await("the role to take effect", func() error {
		return Equal(ns.Operate("status", "--as", user).Code, 0)
	})
	return user
}

func (c *Cluster) stockRules(t TB) []rbacv1.PolicyRule {
	t.Helper()
	var stock rbacv1.ClusterRole
	must(t, c.Client.Get(context.Background(), client.ObjectKey{Name: "argo-rollouts"}, &stock))
	return stock.Rules
}

func (c *Cluster) grant(t TB, user string, rules []rbacv1.PolicyRule) {
	t.Helper()
	ctx, name := context.Background(), fmt.Sprintf("%s-%d", user, c.serial.Add(1))
	must(t, c.Client.Create(ctx, &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: name}, Rules: rules}))
	must(t, c.Client.Create(ctx, &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: name},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: user}},
	}))
}
