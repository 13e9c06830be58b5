package cli

import (
	"errors"
	"strings"

	"github.com/spf13/pflag"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/config"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/plan"
)

// crossNamespace is the value of --cross-namespace.
type crossNamespace struct{ requiresConsent bool }

func (c *crossNamespace) bind(flags *pflag.FlagSet) {
	flags.Var(c, "cross-namespace",
		"allow, or consent: an object outside a Rollout's namespace must name that namespace in "+plan.ConsentAnnotation)
}

func (c *crossNamespace) applyTo(loader *config.Loader) { loader.RequireConsent = c.requiresConsent }

func (c *crossNamespace) String() string {
	if c.requiresConsent {
		return "consent"
	}
	return "allow"
}

func (*crossNamespace) Type() string { return "policy" }

func (c *crossNamespace) Set(value string) error {
	value = strings.ToLower(strings.TrimSpace(value))
	if value != "allow" && value != "consent" {
		return errors.New("give allow or consent")
	}
	c.requiresConsent = value == "consent"
	return nil
}
