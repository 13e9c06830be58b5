package istio

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/merge"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

var sections = []string{"http", "tls", "tcp"}

// roles tells a Rollout's destinations from other people's, in one VirtualService.
type roles struct {
	in       *traffic.Intent
	services traffic.Pair
	rules    []hostRule
	// holder is the namespace in which bare host names are read.
	holder string
	// byFirstLabel lets a name outside the cluster's domain stand for the Service that it begins with.
	byFirstLabel bool
	// recorded is the base of the recorded destinations. Only an abort goes by it.
	recorded merge.Base
}

func newRoles(in *traffic.Intent, obj traffic.Object) *roles {
	roles := &roles{in: in, services: in.Services, holder: obj.Namespace}
	if in.Services == (traffic.Pair{}) {
		roles.services = in.PingPong
	}
	return roles
}

type hostRule struct {
	destinationRule
	host host
	doc  resource.Object
}

func (r *router) roles(
	ctx context.Context, in *traffic.Intent, obj traffic.Object, read traffic.Reader,
) (*roles, error) {
	roles := newRoles(in, obj)
	if len(r.rules) == 0 && !roles.services.Complete() {
		return nil, in.Rollout().Errorf("istio has nothing to split by").
			WithHint("set stableService and canaryService, pingPong, or istio.destinationRule")
	}
	for _, rule := range r.rules {
		live, err := read.Get(ctx, in.Ref(destinationRuleKind, rule.Name))
		if err != nil {
			return nil, err
		}
		at := parseHost(resource.String(live, "spec", "host"), in.Namespace)
		roles.rules = append(roles.rules, hostRule{rule, at, live})
	}
	roles.widen(obj)
	return roles, nil
}

// widen reads host names more freely, where no stable destination is found otherwise.
func (r *roles) widen(obj traffic.Object) {
	if r.findsStable(obj.Doc) {
		return
	}
	// A VirtualService elsewhere may reach us through Services of the same names.
	r.holder = r.in.Namespace
	// A mesh may have its own names for Services. In an abort, the record says whether these are the Rollout's.
	claimsService := slices.ContainsFunc(obj.Entry.Claims, func(claim string) bool {
		return parseHost(claim, r.holder).namespace != ""
	})
	r.byFirstLabel = !r.findsStable(obj.Doc) && (!r.in.Aborting || !claimsService)
}

func (r *roles) findsStable(virtualService resource.Object) bool {
	for _, section := range sections {
		for _, route := range resource.List(virtualService, "spec", section) {
			if r.find(route, traffic.Stable) != nil {
				return true
			}
		}
	}
	return false
}

// of returns the role of a destination: {host, subset, port}.
func (r *roles) of(destination any) traffic.Role {
	role := r.configured(destination)
	if role == traffic.Unmanaged && len(r.recorded) > 0 {
		return traffic.RecordedRole(r.recorded, destinationIdentity(resource.Object{"destination": destination}))
	}
	return role
}

func (r *roles) configured(destination any) traffic.Role {
	at, subset := parseHost(resource.String(destination, "host"), r.holder), resource.String(destination, "subset")
	bySubset := false
	for _, rule := range r.rules {
		if subset == "" || !rule.host.covers(at) {
			continue
		}
		bySubset = true
		switch {
		case subset == rule.CanarySubsetName:
			return traffic.Canary
		case subset == rule.StableSubsetName:
			return traffic.Stable
		case slices.Contains(rule.AdditionalSubsetNames, subset):
			return traffic.Reserved
		}
	}
	if r.byFirstLabel && at.namespace == "" {
		at.name, _, _ = strings.Cut(at.name, ".")
		at.namespace = r.in.Namespace
	}
	switch {
	case bySubset || at.name == "" || at.namespace != r.in.Namespace:
		return traffic.Unmanaged
	case at.name == r.services.Canary:
		return traffic.Canary
	case at.name == r.services.Stable:
		return traffic.Stable
	}
	return traffic.Unmanaged
}

// find returns the route's first item with this role: {destination, weight, headers}.
func (r *roles) find(route any, role traffic.Role) resource.Object {
	for _, item := range resource.List(route, "route") {
		if r.of(resource.Get(item, "destination")) == role {
			return resource.Map(item)
		}
	}
	return nil
}

func (r *roles) holdsBoth(route any) bool {
	return r.find(route, traffic.Stable) != nil && r.find(route, traffic.Canary) != nil
}

// describe says what a destination with this role looks like.
func (r *roles) describe(role traffic.Role) string {
	pick := func(stable, canary string) string {
		if role == traffic.Stable {
			return stable
		}
		return canary
	}
	if len(r.rules) > 0 {
		rule := r.rules[0]
		return fmt.Sprintf("subset %s of host %s", pick(rule.StableSubsetName, rule.CanarySubsetName), rule.host.name)
	}
	return fmt.Sprintf("host %s in namespace %s", pick(r.services.Stable, r.services.Canary), r.in.Namespace)
}
