package harness

import "fmt"

// Traefik's own kinds that route traffic.
var (
	TraefikService = Kind{Group: "traefik.io", Version: "v1alpha1", Kind: "TraefikService"}
	IngressRoute   = Kind{Group: "traefik.io", Version: "v1alpha1", Kind: "IngressRoute"}
)

const traefikCRDs = "docs/content/reference/dynamic-configuration/kubernetes-crd-definition-v1.yml"

// InstallTraefikCRDs adds Traefik's other kinds, without which its CRD provider does not start.
func (c *Cluster) InstallTraefikCRDs(t TB) {
	t.Helper()
	c.installCRD(t, traefikModule, traefikCRDs, Kind{Group: TraefikService.Group, Kind: "Middleware"})
}

// TraefikServiceYAML is a TraefikService whose weighted services are a YAML list.
func TraefikServiceYAML(name, services string) string {
	return fmt.Sprintf(`
apiVersion: traefik.io/v1alpha1
kind: TraefikService
metadata: {name: %s}
spec: {weighted: {services: %s}}
`, name, flow(services))
}

// IngressRouteYAML is an IngressRoute whose routes are a YAML list.
func IngressRouteYAML(name, routes string) string {
	return fmt.Sprintf(`
apiVersion: traefik.io/v1alpha1
kind: IngressRoute
metadata: {name: %s}
spec: {routes: %s}
`, name, flow(routes))
}
