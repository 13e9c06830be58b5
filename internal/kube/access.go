package kube

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

var accessReviewKind = &traffic.Kind{
	Name: "SubjectAccessReview", APIVersion: "authorization.k8s.io/v1", Resource: "subjectaccessreviews",
}

var selfReviewKind = &traffic.Kind{
	Name: "SelfSubjectReview", APIVersion: "authentication.k8s.io/v1", Resource: "selfsubjectreviews",
}

// User asks the API server who the client is. Nothing is stored.
func (c *Client) User(ctx context.Context) (string, error) {
	review := &unstructured.Unstructured{Object: resource.Object{
		"apiVersion": selfReviewKind.APIVersion, "kind": selfReviewKind.Name,
	}}
	answer, err := send(ctx, c, func(ctx context.Context) (*unstructured.Unstructured, error) {
		return c.local.objects(selfReviewKind, "").Create(ctx, review, metav1.CreateOptions{})
	})
	if err != nil {
		return "", err
	}
	return resource.String(answer.Object, "status", "userInfo", "username"), nil
}

// Permission is the right to use a verb on a kind, or on its subresource, in a namespace.
type Permission struct {
	Verb                   string
	Kind                   *traffic.Kind
	Subresource, Namespace string
}

// Allowed asks whether a ServiceAccount has a permission. Nothing is stored.
func (c *Client) Allowed(ctx context.Context, account types.NamespacedName, permission Permission) (bool, error) {
	review := &unstructured.Unstructured{Object: resource.Object{
		"apiVersion": accessReviewKind.APIVersion, "kind": accessReviewKind.Name,
		"spec": resource.Object{
			"user":   "system:serviceaccount:" + account.Namespace + ":" + account.Name,
			"groups": []any{"system:serviceaccounts", "system:serviceaccounts:" + account.Namespace, "system:authenticated"},
			"resourceAttributes": resource.Object{
				"verb": permission.Verb, "group": resourceOf(permission.Kind).Group, "resource": permission.Kind.Resource,
				"subresource": permission.Subresource, "namespace": permission.Namespace,
			},
		},
	}}
	answer, err := send(ctx, c, func(ctx context.Context) (*unstructured.Unstructured, error) {
		return c.local.objects(accessReviewKind, "").Create(ctx, review, metav1.CreateOptions{})
	})
	if err != nil {
		return false, err
	}
	return resource.Get(answer.Object, "status", "allowed") == true, nil
}
