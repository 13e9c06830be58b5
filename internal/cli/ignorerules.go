package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"github.com/spf13/cobra"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/ignorerules"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/preview"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/config"
)

var gitOpsTools = []string{"argocd", "flux"}

type ignoreRulesCommand struct {
	// input reads manifests as plan does.
	input      planCommand
	tool       string
	serverSide bool
}

const ignoreRulesLong = `Print the rules that keep Argo CD or Flux from resetting the weights during an update. Give it
rendered manifests, with the Rollouts and every object that they route. It needs no cluster.

Merge the output into the Application, Kustomization or HelmRelease that applies those objects.
Print it again when you change a Rollout's routers or steps, or add a weighted route.

It exits with 1, and prints no rule, if the plugin would refuse an update or the input lacks a
routed object.`

const ignoreRulesExamples = `  # Print a fragment of an Argo CD Application
  lanekeeper ignore-rules --for argocd -f manifests/

  # The same for a chart, in an Application that has ServerSideApply=true
  helm template web charts/web | lanekeeper ignore-rules --for argocd --server-side -f -

  # Print a fragment of a Flux Kustomization, and one of a HelmRelease
  kustomize build overlays/prod | lanekeeper ignore-rules --for flux -f -`

func newIgnoreRules() *cobra.Command {
	var c ignoreRulesCommand
	cmd := &cobra.Command{
		Use:     "ignore-rules --for argocd|flux -f FILE|DIR|-",
		Short:   "Print the rules that keep Argo CD or Flux from undoing an update",
		Long:    ignoreRulesLong,
		Example: ignoreRulesExamples,
		Args:    cobra.NoArgs,
		RunE:    c.run,
	}
	flags := cmd.Flags()
	flags.StringVar(&c.tool, "for", "", "the `tool` that applies the manifests: "+strings.Join(gitOpsTools, " or "))
	flags.BoolVar(&c.serverSide, "server-side", false, "the Argo CD Application syncs with ServerSideApply=true")
	flags.StringArrayVarP(&c.input.files, "filename", "f", nil, filenameUsage)
	flags.StringVarP(&c.input.kube.namespace, "namespace", "n", "", manifestNamespaceUsage)
	c.input.crossNamespace.bindForCommand(flags)
	_ = cmd.RegisterFlagCompletionFunc("for", cobra.FixedCompletions(gitOpsTools, cobra.ShellCompDirectiveNoFileComp))
	_ = cmd.MarkFlagFilename("filename", "yaml", "yml", "json")
	return cmd
}

func (c *ignoreRulesCommand) run(cmd *cobra.Command, _ []string) error {
	tool := strings.ToLower(strings.TrimSpace(c.tool))
	switch {
	case !slices.Contains(gitOpsTools, tool):
		return fmt.Errorf("--for is %q; give %s", c.tool, strings.Join(gitOpsTools, " or "))
	case len(c.input.files) == 0:
		return errors.New("no manifest is given; add -f FILE, -f DIR or -f -")
	}
	source, rollouts, err := c.input.load(cmd, nil)
	if err != nil {
		return err
	}
	updates, err := c.decode(rollouts)
	if err != nil {
		return err
	}
	objects, err := ignorerules.Find(cmd.Context(), source, updates)
	if err != nil {
		return err
	}
	if tool == "flux" {
		return ignorerules.WriteFlux(cmd.OutOrStdout(), objects)
	}
	if c.serverSide {
		printErrors(cmd.ErrOrStderr(), "warning:", ignorerules.CheckServerSide(objects)...)
	}
	return ignorerules.WriteArgoCD(cmd.OutOrStdout(), updates, objects, c.serverSide)
}

func (c *ignoreRulesCommand) decode(rollouts []*v1alpha1.Rollout) ([]ignorerules.Update, error) {
	updates, errs := make([]ignorerules.Update, len(rollouts)), make([]error, len(rollouts))
	for i, ro := range rollouts {
		loader := config.LoaderFor(ro)
		c.input.crossNamespace.applyTo(&loader)
		cfg, err := loader.Load(ro)
		updates[i], errs[i] = ignorerules.Update{Rollout: ro, Config: cfg}, errors.Join(err, preview.Validate(ro))
	}
	return updates, errors.Join(errs...)
}
