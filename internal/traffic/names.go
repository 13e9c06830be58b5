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

// Invalid returns an error in a router's config. The code that decoded the config fills in the Rollout's name.
func Invalid(cause, remedy string) error {
	return &ObjectError{Ref: Ref{Kind: Rollout}, Cause: errors.New(cause), Remedy: remedy}
}

// Names validates the object names under a config key, and returns them without blanks and repeats. There must be at
// least one. The valid names are returned even with an error.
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

// CheckPrefix returns an error for an annotationPrefix that Kubernetes would refuse.
func CheckPrefix(prefix string) error {
	if len(validation.IsDNS1123Subdomain(prefix)) > 0 {
		return Invalid(fmt.Sprintf("annotationPrefix %q is not a DNS name", prefix), "correct it or leave it out")
	}
	return nil
}
