package istio

import "strings"

// host is a Service. With no namespace, it is a name outside the cluster.
type host struct{ name, namespace string }

// parseHost reads name, name.namespace and name.namespace.svc[.domain] as a
// Service. A bare name is in the namespace of the object that holds it.
func parseHost(text, holder string) host {
	text = strings.ToLower(strings.TrimSuffix(strings.TrimSpace(text), "."))
	name, rest, qualified := strings.Cut(text, ".")
	if !qualified {
		return host{name: name, namespace: holder}
	}
	namespace, domain, _ := strings.Cut(rest, ".")
	if domain == "" || domain == "svc" || domain == "global" || domain == "cluster.local" ||
		strings.HasPrefix(domain, "svc.") {
		return host{name: name, namespace: namespace}
	}
	return host{name: text}
}

// covers reports whether a DestinationRule for h applies to other.
func (h host) covers(other host) bool {
	suffix, wildcard := strings.CutPrefix(h.name, "*")
	switch {
	case !wildcard:
		return h == other
	case suffix == "":
		return h.namespace == other.namespace
	case other.namespace == "":
		return strings.HasSuffix(other.name, suffix)
	}
	return strings.HasSuffix(other.name+"."+other.namespace+".svc.cluster.local", suffix)
}

// spellHost returns the host by which an object in the namespace holder reaches a Service. If like is a full name in
// the Service's namespace, it takes the cluster's domain from that.
func spellHost(service, namespace, like, holder string) string {
	if _, rest, _ := strings.Cut(like, "."); strings.HasPrefix(rest, namespace+".svc.") {
		return service + "." + rest
	}
	if namespace == holder {
		return service
	}
	return service + "." + namespace + ".svc.cluster.local"
}
