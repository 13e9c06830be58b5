package kubetest

import (
	"net/http"
	"regexp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

var discoveryPath = regexp.MustCompile(`^(?:/apis/([^/]+/[^/]+)|/apis|/readyz)$`)

// discover lists the resources that have an object of this apiVersion. That stands in for a CRD.
func (s *Server) discover(in *http.Request, apiVersion string) (*http.Response, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.discoveryErr != nil {
		return nil, s.discoveryErr
	}
	var list metav1.APIResourceList
	for key, object := range s.objects {
		if object["apiVersion"] == apiVersion {
			list.APIResources = append(list.APIResources, metav1.APIResource{Name: key.resource})
		}
	}
	return respond(in, http.StatusOK, encode(list)), nil
}

// BreakDiscovery makes discovery and /readyz fail with an error, or with nil work again.
func (s *Server) BreakDiscovery(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.discoveryErr = err
}
