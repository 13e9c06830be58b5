package cluster

import (
	"context"
	"net/http"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/doc"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

var (
	accessReviewKind = &traffic.Kind{Name: "SubjectAccessReview", APIVersion: "authorization.k8s.io/v1", Resource: "subjectaccessreviews"}
	configMapKind    = &traffic.Kind{Name: "ConfigMap", APIVersion: "v1", Resource: "configmaps"}
)

// Right is leave to use a verb on a kind, or on its subresource, in a namespace.
type Right struct {
	Verb                   string
	Kind                   *traffic.Kind
	Subresource, Namespace string
}

// Allowed asks whether a ServiceAccount has a right. Nothing is stored.
func (c *Cluster) Allowed(ctx context.Context, namespace, account string, right Right) (bool, error) {
	review := doc.Object{"apiVersion": accessReviewKind.APIVersion, "kind": accessReviewKind.Name, "spec": doc.Object{
		"user":   "system:serviceaccount:" + namespace + ":" + account,
		"groups": []any{"system:serviceaccounts", "system:serviceaccounts:" + namespace, "system:authenticated"},
		"resourceAttributes": doc.Object{
			"verb": right.Verb, "group": resourceOf(right.Kind).Group, "resource": right.Kind.Resource,
			"subresource": right.Subresource, "namespace": right.Namespace,
		},
	}}
	request := c.request(c.local, http.MethodPost, traffic.Ref{Kind: accessReviewKind})
	raw, err := send(ctx, request.SetHeader("Content-Type", "application/json").Body([]byte(doc.Text(review))))
	if err != nil {
		return false, err
	}
	answer, err := doc.Parse(raw)
	return doc.Get(answer, "status", "allowed") == true, err
}

// ControllerConfigs returns each argo-rollouts-config ConfigMap in a namespace, or in all.
func (c *Cluster) ControllerConfigs(ctx context.Context, namespace string) ([]any, error) {
	request := c.request(c.local, http.MethodGet, traffic.Ref{Kind: configMapKind, Namespace: namespace})
	raw, err := send(ctx, request.Param("fieldSelector", "metadata.name=argo-rollouts-config"))
	if err != nil {
		return nil, err
	}
	page, err := doc.Parse(raw)
	return doc.List(page, "items"), err
}
