package alb

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// bindingKinds are the TargetGroupBindings of LBC and of EKS Auto Mode. Stock RBAC may watch neither.
var bindingKinds = []*traffic.Kind{
	{Name: "TargetGroupBinding", APIVersion: "elbv2.k8s.aws/v1beta1", Resource: "targetgroupbindings", Unwatched: true},
	{
		Name: "TargetGroupBinding", APIVersion: "eks.amazonaws.com/v1", Resource: "targetgroupbindings", Unwatched: true,
		Grant: "on EKS Auto Mode, grant the controller get and list on targetgroupbindings.eks.amazonaws.com, " +
			"as Argo Rollouts' own role does from v1.9.0",
	},
}

// bindings are the TargetGroupBindings that may have been made for one Ingress.
type bindings []resource.Object

// firstBindingTime is how long a new Ingress may have an address and no binding, as it has before its first action.
const firstBindingTime = time.Minute

// listBindings returns an Ingress's bindings from either API group. If only one group is forbidden, that is no error
// until the Ingress should have a binding and the other group has none.
func (r *router) listBindings(
	ctx context.Context, env traffic.Env, ref traffic.Ref, live resource.Object,
) (bindings, error) {
	var errs []error
	group := resource.Annotation(live, r.prefix+"group.name")
	deployed, listed := len(resource.List(live, "status", "loadBalancer", "ingress")) > 0, false
	for _, kind := range bindingKinds {
		all, err := env.List(ctx, kind, ref.Namespace, env.NotBefore)
		found := bindings(all).madeFor(ref.Name, group)
		if len(found) == 0 && deployed {
			found = bindings(all).madeFor(ref.Name, "") // IngressClassParams override the annotation.
		}
		if len(found) > 0 {
			return found, err
		}
		listed = listed || len(all) > 0
		if err != nil {
			errs = append(errs, err)
		}
	}
	overdue := deployed && !listed && age(live) > firstBindingTime
	if len(errs) == 1 && errors.Is(errs[0], traffic.ErrForbidden) && !overdue {
		return nil, nil
	}
	return nil, errors.Join(errs...)
}

// madeFor keeps the bindings of an Ingress or of its group. With no group it keeps those of every group, because the
// Ingress's class may name one.
func (b bindings) madeFor(ingress, group string) bindings {
	return slices.DeleteFunc(slices.Clone(b), func(binding resource.Object) bool {
		stack := stackOf(binding, "stack")
		ours := stackOf(binding, "stack-name") == ingress || stack != "" && (group == "" || stack == group)
		return !ours || resource.Get(binding, "metadata", "deletionTimestamp") != nil
	})
}

// stackOf reads a binding's label: stack is its group, and without a group, stack-name is its Ingress.
func stackOf(binding resource.Object, label string) string {
	labels := resource.Map(binding, "metadata", "labels")
	return cmp.Or(resource.String(labels, "ingress.k8s.aws/"+label),
		resource.String(labels, "ingress.eks.amazonaws.com/"+label))
}

// bindingOf returns a binding for one of an Ingress's Services, or nil. It lists live, so it is for rare cases.
func bindingOf(ctx context.Context, read traffic.Reader, ref traffic.Ref, service string) (found resource.Object) {
	for _, kind := range bindingKinds {
		all, _ := traffic.List(ctx, read, kind, ref.Namespace)
		for _, binding := range bindings(all).madeFor(ref.Name, "") {
			if resource.String(binding, "spec", "serviceRef", "name") == service && stackOf(found, "stack-name") == "" {
				found = binding
			}
		}
	}
	return found
}

// arn returns the ARN of a target group, or "" if it has no binding. Two Ingresses of a group with the same Service and
// port have bindings that look alike. Of those it returns the one that the status already has, or fails.
func (b bindings) arn(ref traffic.Ref, g targetGroup, status *v1alpha1.ALBStatus) (string, error) {
	var own, grouped []string
	for _, binding := range b {
		service := resource.Map(binding, "spec", "serviceRef")
		if resource.String(service, "name") != g.service || fmt.Sprint(service["port"]) != g.port {
			continue
		}
		arn := resource.String(binding, "spec", "targetGroupARN")
		if stackOf(binding, "stack-name") == ref.Name {
			own = append(own, arn)
		} else {
			grouped = append(grouped, arn)
		}
	}
	if len(own) == 0 {
		own = grouped
	}
	switch {
	case len(own) == 0:
		return "", nil
	case len(own) == 1:
		return own[0], nil
	}
	for _, known := range []string{status.StableTargetGroup.ARN, status.CanaryTargetGroup.ARN} {
		if slices.Contains(own, known) {
			return known, nil
		}
	}
	return "", ref.Errorf("%d TargetGroupBindings could be its own for Service %s", len(own), g.service).
		WithHint("let the plugin ask AWS, which can tell them apart")
}
