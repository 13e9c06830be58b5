package traefik

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/ingress"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/weighted"
)

// routerAnnotation begins the annotations that configure the routers that Traefik makes of an Ingress.
const routerAnnotation = "traefik.ingress.kubernetes.io/router."

// takenPath describes a path of the Ingresses that may lose requests to the copy of a base, or returns "".
func takenPath(ctx context.Context, s traffic.Subject, base weighted.Rule, ingresses []resource.Object) string {
	for _, doc := range ingresses {
		for path := range ingress.Paths(doc) {
			if losesToCopy(asRoute(doc, path), base) && sharesEntryPoint(s.Doc, entryPointsOf(doc)) && isServed(ctx, s, doc) {
				return fmt.Sprintf("the path %s of %s", path.Host+path.Path, traffic.RefOf(ingress.Kind, doc))
			}
		}
	}
	return ""
}

// asRoute returns the match and priority that Traefik's Ingress provider gives a path under its default options.
func asRoute(doc resource.Object, path ingress.Path) resource.Object {
	var parts []string
	if path.Host != "" {
		parts = append(parts, fmt.Sprintf("Host(%q)", path.Host))
	}
	if path.Type == "Exact" {
		parts = append(parts, fmt.Sprintf("Path(%q)", path.Path))
	} else if path.Path != "" {
		parts = append(parts, fmt.Sprintf("PathPrefix(%q)", path.Path))
	}
	priority, _ := strconv.ParseInt(resource.Annotation(doc, routerAnnotation+"priority"), 10, 64)
	return resource.Object{"match": strings.Join(parts, " && "), "priority": priority}
}

func entryPointsOf(doc resource.Object) (names []any) {
	listed := resource.Annotation(doc, routerAnnotation+"entrypoints")
	for name := range strings.FieldsSeq(strings.ReplaceAll(listed, ",", " ")) {
		names = append(names, name)
	}
	return names
}

// isServed reports whether an Ingress is for Traefik, which by default also takes those without a class.
// Stock RBAC may not read the IngressClass, and then the class's name decides.
func isServed(ctx context.Context, read traffic.Reader, doc resource.Object) bool {
	if _, controller, _ := ingress.ProxyOf(ctx, read, doc); controller != "" {
		return controller == "traefik.io/ingress-controller"
	}
	class := ingress.ClassName(doc)
	return class == "" || strings.Contains(class, "traefik")
}
