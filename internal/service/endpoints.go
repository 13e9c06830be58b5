package service

import (
	"context"
	"errors"
	"net/netip"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// StableReady answers Verified once the stable Service has a ready pod that the canary Service has too. If Endpoints
// may not be read, or the canary Service has none, it answers Verified at once, and settle is the only wait.
func StableReady(ctx context.Context, in *traffic.Intent, read traffic.Reader) traffic.Verification {
	promoted, err := readyAddresses(ctx, read, in.Ref(EndpointsKind, in.Services.Canary))
	if errors.Is(err, traffic.ErrForbidden) || err == nil && len(promoted) == 0 {
		return traffic.Polled(nil)
	} else if err != nil {
		return traffic.Polled(err)
	}
	stable, err := readyAddresses(ctx, read, in.Ref(EndpointsKind, in.Services.Stable))
	if err == nil && len(stable.Intersection(promoted)) == 0 {
		err = in.Ref(Kind, in.Services.Stable).Errorf("none of the promoted pods is among its ready endpoints yet").
			WithHint("if this lasts, check its selector")
	}
	return traffic.Polled(err)
}

func readyAddresses(ctx context.Context, read traffic.Reader, ref traffic.Ref) (sets.Set[netip.Addr], error) {
	endpoints, err := read.Get(ctx, ref)
	if err != nil && !errors.Is(err, traffic.ErrNotFound) {
		return nil, err
	}
	return Addresses(endpoints, "addresses"), nil
}

// Addresses returns the pods in one list of an Endpoints object: "addresses" or "notReadyAddresses".
func Addresses(endpoints resource.Object, list string) sets.Set[netip.Addr] {
	addresses := sets.New[netip.Addr]()
	for _, subset := range resource.List(endpoints, "subsets") {
		for _, item := range resource.List(subset, list) {
			address, _ := netip.ParseAddr(resource.String(item, "ip")) // The API server has checked it.
			addresses.Insert(address)
		}
	}
	return addresses
}
