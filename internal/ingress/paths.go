package ingress

import (
	"context"
	"regexp"
	"strings"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/lists"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// Restrictions names the annotations, after Prefix, that are Certain to keep some clients out, and the Possible ones.
type Restrictions struct {
	Prefix            string
	Certain, Possible []string
}

// admitsAll matches the values with which such an annotation keeps nobody out.
var admitsAll = regexp.MustCompile(`^(none|off|false|)$|(^|[ ,])0\.0\.0\.0/0`)

func (r Restrictions) given(ingress resource.Object, names []string) string {
	return strings.Join(lists.Filter(names, func(name string) bool {
		return !admitsAll.MatchString(resource.Annotation(ingress, r.Prefix+name))
	}), " and ")
}

// ListPaths returns the paths of an Ingress for a traffic.PathLister. divides reports whether the
// Rollout weights a backend.
func ListPaths(
	ctx context.Context, read traffic.Reader, ref traffic.Ref, by Restrictions, divides func(Backend) bool,
) (listed []traffic.Path) {
	doc, _ := read.Get(ctx, ref)
	add := func(name string, path Path) {
		item := traffic.Path{Ref: ref, Name: name}
		if path.Port != UseAnnotation {
			item.Service = path.Service
		}
		if divides(path.Backend) {
			prefix := path.Path
			if i := strings.IndexAny(prefix, "*?([^$"); i >= 0 {
				prefix = strings.TrimSuffix(prefix[:i], ".")
			}
			item.Access = &traffic.Access{
				Hosts: []string{path.Host}, Prefixes: []string{prefix}, Restriction: by.given(doc, by.Certain),
				MayRestrict: func() bool { return by.given(doc, by.Possible) != "" },
			}
		}
		listed = append(listed, item)
	}
	for path := range Paths(doc) {
		add("its path "+path.Host+path.Path, path)
	}
	add("its defaultBackend", Path{Backend: BackendOf(doc["spec"], "defaultBackend")})
	return listed
}
