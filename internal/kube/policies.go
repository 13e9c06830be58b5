package kube

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	apidiscoveryv2 "k8s.io/api/apidiscovery/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/freshcache"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/policy"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// schemaAge is how long the schemas of an API group are taken to stay the same. They can be megabytes long.
const schemaAge = time.Minute

// aggregatedDiscovery asks for all kinds in one answer, as Kubernetes gives it from 1.27.
const aggregatedDiscovery = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList," +
	"application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList"

var errNoKinds = errors.New("the API server does not list all of its kinds at once")

// policyKinds finds the kinds of policy that can name a section. It reads discovery and the OpenAPI schemas,
// which every user may, so a cluster without such kinds needs no right for it.
type policyKinds struct {
	api   rest.Interface
	kinds freshcache.Cache[struct{}, []resource.Object]
	// limits has what the schemas of a group and version rule out, by kind.
	limits freshcache.Cache[schema.GroupVersion, map[string]policyLimits]
}

// policyLimits is what a policy's schema rules out. noSection means that it can name no section, and local that it can
// name none in another namespace.
type policyLimits struct{ noSection, local bool }

func newPolicyKinds(api rest.Interface) *policyKinds {
	p := &policyKinds{api: api}
	p.kinds.Fetch, p.kinds.Timeout = p.fetchKinds, requestTimeout
	p.limits.Fetch, p.limits.Timeout = p.fetchLimits, requestTimeout
	return p
}

// list returns the kinds of policy, which is what a read of policy.Kinds gives.
func (p *policyKinds) list(ctx context.Context, ref traffic.Ref) (resource.Object, error) {
	kinds, err := p.kinds.Get(ctx, struct{}{}, time.Now().Add(-discoveryAge))
	switch {
	case errors.Is(err, errNoKinds) || apierrors.IsNotAcceptable(err) || apierrors.IsNotFound(err):
		return nil, ref.Errorf("%w", errNoKinds).WithHint("use Kubernetes 1.27 or later")
	case err != nil:
		return nil, explain(ref, "read", err)
	}
	return ref.NewList(kinds), nil
}

func (p *policyKinds) fetchKinds(ctx context.Context, _ struct{}, _ []resource.Object) ([]resource.Object, error) {
	raw, err := p.api.Get().AbsPath("/apis").SetHeader("Accept", aggregatedDiscovery).Do(ctx).Raw()
	var groups apidiscoveryv2.APIGroupDiscoveryList
	if err == nil {
		err = json.Unmarshal(raw, &groups)
	}
	if err == nil && groups.Kind != "APIGroupDiscoveryList" {
		return nil, errNoKinds
	}
	var kinds []resource.Object
	for _, group := range groups.Items {
		var seen []string
		for _, version := range group.Versions { // The preferred one comes first.
			for _, served := range version.Resources {
				if served.ResponseKind == nil || !policy.IsKind(served.ResponseKind.Kind) ||
					served.Scope != apidiscoveryv2.ScopeNamespace || slices.Contains(seen, served.Resource) {
					continue
				}
				seen = append(seen, served.Resource)
				at, kind := schema.GroupVersion{Group: group.Name, Version: version.Version}, served.ResponseKind.Kind
				limits, schemaErr := p.limits.Get(ctx, at, time.Now().Add(-schemaAge))
				if schemaErr != nil || !limits[kind].noSection { // Without a schema, its objects must tell.
					kinds = append(kinds, resource.Object{
						"apiVersion": at.String(), "kind": kind, "resource": served.Resource, "local": limits[kind].local,
					})
				}
			}
		}
	}
	return kinds, err
}

func (p *policyKinds) fetchLimits(
	ctx context.Context, at schema.GroupVersion, _ map[string]policyLimits,
) (map[string]policyLimits, error) {
	raw, err := p.api.Get().AbsPath("/openapi/v3/apis", at.Group, at.Version).SetHeader("Accept", "application/json").
		Do(ctx).Raw()
	var document struct {
		Components struct {
			Schemas map[string]openAPISchema `json:"schemas"`
		} `json:"components"`
	}
	if err == nil {
		err = json.Unmarshal(raw, &document)
	}
	limits := map[string]policyLimits{}
	for _, root := range document.Components.Schemas {
		lacks := func(field string) bool {
			return !slices.ContainsFunc(policy.TargetKeys, func(key string) bool { return root.allows("spec", key, field) })
		}
		for _, gvk := range root.Kinds {
			local := lacks("namespace") && !root.allows("spec", "targetSelectors", "sectionName")
			limits[gvk.Kind] = policyLimits{noSection: lacks("sectionName"), local: local}
		}
	}
	return limits, err
}

// openAPISchema is as much of a schema as says which fields an object can have.
type openAPISchema struct {
	Properties map[string]openAPISchema  `json:"properties"`
	Items      *openAPISchema            `json:"items"`
	AnyField   bool                      `json:"x-kubernetes-preserve-unknown-fields"`
	Kinds      []schema.GroupVersionKind `json:"x-kubernetes-group-version-kind"`
}

// allows reports whether an object can have a field at this path, which leaves out the items of lists.
func (s openAPISchema) allows(path ...string) bool {
	if len(path) == 0 {
		return true
	} else if s.Items != nil {
		return s.Items.allows(path...)
	}
	field, declared := s.Properties[path[0]]
	return declared && field.allows(path[1:]...) || !declared && s.AnyField
}
