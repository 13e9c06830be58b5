package fakelbc

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// binding is a TargetGroupBinding. Its name changes whenever one of these fields does.
type binding struct {
	arn, service string
	port         intstr.IntOrString
}

func (b binding) object(s stack, key types.NamespacedName) *unstructured.Unstructured {
	obj := &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "elbv2.k8s.aws/v1beta1",
		"kind":       "TargetGroupBinding",
		"spec": map[string]any{
			"targetGroupARN": b.arn,
			"targetType":     "ip",
			"serviceRef":     map[string]any{"name": b.service, "port": b.port},
		},
	}}
	obj.SetNamespace(key.Namespace)
	obj.SetName(key.Name)
	if s.namespace == "" {
		obj.SetLabels(map[string]string{"ingress.k8s.aws/stack": s.name})
	} else {
		obj.SetLabels(map[string]string{"ingress.k8s.aws/stack-namespace": s.namespace, "ingress.k8s.aws/stack-name": s.name})
	}
	return obj
}

// syncBindings makes new bindings before it deletes old ones, as the real controller does. It keeps have up to date.
func syncBindings(ctx context.Context, c client.Client, s stack, have, want map[types.NamespacedName]binding) error {
	for key, b := range want {
		if _, ok := have[key]; !ok {
			if err := c.Create(ctx, b.object(s, key)); client.IgnoreAlreadyExists(err) != nil {
				return err
			}
			have[key] = b
		}
	}
	for key, b := range have {
		if _, ok := want[key]; !ok {
			if err := c.Delete(ctx, b.object(s, key)); client.IgnoreNotFound(err) != nil {
				return err
			}
			delete(have, key)
		}
	}
	return nil
}
