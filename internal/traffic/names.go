package traffic

import (
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"
)

// Namer is a Router that makes labels or annotations from its config.
type Namer interface {
	// NameRemedy says what to change when Kubernetes would refuse one.
	NameRemedy() string
}

// Invalid is an error in a router's config. Whoever decoded it adds the Rollout.
func Invalid(cause, remedy string) error {
	return &ObjectError{Ref: Ref{Kind: Rollout}, Cause: errors.New(cause), Remedy: remedy}
}

// Names cleans the object names under a config key, of which there must be
// one: blanks and repeats go. The valid names are returned even with an error.
func Names(key string, given []string) ([]string, error) {
	var names []string
	var errs []error
	for _, name := range given {
		switch {
		case name == "" || slices.Contains(names, name):
		case len(validation.IsDNS1123Subdomain(name)) > 0:
			errs = append(errs, Invalid(fmt.Sprintf("%s %q is not a Kubernetes name", key, name),
				"use lower-case letters, digits, dashes and dots, and list several names as a YAML list"))
		default:
			names = append(names, name)
		}
	}
	if len(names) == 0 && len(errs) == 0 {
		return nil, Invalid(key+" is not set", "set it")
	}
	return names, errors.Join(errs...)
}

// CheckPrefix reports an annotationPrefix that Kubernetes would refuse.
func CheckPrefix(prefix string) error {
	if len(validation.IsDNS1123Subdomain(prefix)) > 0 {
		return Invalid(fmt.Sprintf("annotationPrefix %q is not a DNS name", prefix), "correct it or leave it out")
	}
	return nil
}
