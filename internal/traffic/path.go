package traffic

import (
	"context"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

// PathLister is a Router that can say where its objects send requests, also outside the weighted routes.
type PathLister interface {
	// Paths returns the paths of the router's objects. It skips an object that cannot be read, which planning reports.
	Paths(ctx context.Context, in *Intent, read Reader) []Path
}

// Path is one way from an object to a Service in the Rollout's namespace.
type Path struct {
	// Ref is the object, and Name says which part of it this is.
	Ref
	Name string
	// Service is where requests go. If they go to a subset of it, Labels are that subset's.
	Service string
	Labels  resource.Object
	// Access is set where the Rollout divides requests that come from outside the mesh.
	Access *Access
}

// Access says which requests take a path, and who may send them.
type Access struct {
	// Hosts may be wildcards, and an empty one is every host. Prefixes are those of the requests' URL paths.
	Hosts, Prefixes []string
	// Restriction names what asks for a login or limits source addresses, if the object shows that.
	Restriction string
	// MayRestrict reports whether something else may do so, such as a policy. It can be slow.
	MayRestrict func() bool
}
