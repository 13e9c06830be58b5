package cli

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/config"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/plan"
)

var crossNamespaceNames = []string{plan.OwnServices: "own-services", plan.Allow: "allow", plan.Consent: "consent"}

// crossNamespace is the value of --cross-namespace.
type crossNamespace struct{ policy plan.CrossNamespace }

func (c *crossNamespace) bind(flags *pflag.FlagSet) {
	flags.Var(c, "cross-namespace", "what a Rollout may write in another namespace's object that does not name its "+
		"namespace in "+plan.ConsentAnnotation+": own-services (their share), allow (anything) or consent (nothing)")
}

func (c *crossNamespace) applyTo(loader *config.Loader) { loader.CrossNamespace = c.policy }

// bindForCommand adds the flag to a command, which must apply the same policy as the running plugin.
func (c *crossNamespace) bindForCommand(flags *pflag.FlagSet) {
	flags.Var(c, "cross-namespace", "the plugin's --cross-namespace: own-services, allow or consent")
}

func (c *crossNamespace) String() string { return crossNamespaceNames[c.policy] }

func (*crossNamespace) Type() string { return "policy" }

func (c *crossNamespace) Set(value string) error {
	i := slices.Index(crossNamespaceNames, strings.ToLower(strings.TrimSpace(value)))
	if i < 0 {
		return errors.New("give own-services, allow or consent")
	}
	c.policy = plan.CrossNamespace(i)
	return nil
}
