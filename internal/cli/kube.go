package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/config"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/kube"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// kubeFlags choose a cluster and a namespace, as kubectl's do.
type kubeFlags struct {
	kubeconfig, namespace string
	overrides             clientcmd.ConfigOverrides
	// controller is the controller's namespace, if given.
	controller string
	all        bool
	options    kube.Options
}

func (k *kubeFlags) bind(cmd *cobra.Command) {
	k.options = kube.Options{
		FieldManager: defaultFieldManager, QPS: defaultQPS, Burst: defaultBurst, SecretOptional: true,
	}
	connection := pflag.NewFlagSet("connection", pflag.ContinueOnError)
	connection.StringVar(&k.kubeconfig, "kubeconfig", "", "the kubeconfig file")
	standard := clientcmd.RecommendedConfigOverrideFlags("")
	standard.ClusterOverrideFlags.APIServer.ShortName = "s"
	standard.ContextOverrideFlags.Namespace = clientcmd.FlagInfo{} // plan also uses it, with no cluster.
	clientcmd.BindOverrideFlags(&k.overrides, connection, standard)
	connection.VisitAll(func(flag *pflag.Flag) { _ = connection.SetAnnotation(flag.Name, connectionFlag, nil) })
	cmd.Flags().AddFlagSet(connection)
	cmd.Flags().StringVarP(&k.namespace, "namespace", "n", "", "the namespace, if not the context's")
	contexts := func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
		raw, _ := k.loader().RawConfig()
		return slices.Sorted(maps.Keys(raw.Contexts)), cobra.ShellCompDirectiveNoFileComp
	}
	_ = cmd.RegisterFlagCompletionFunc("context", contexts)
}

// bindAll adds -A.
func (k *kubeFlags) bindAll(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&k.all, "all-namespaces", "A", false, "use every namespace")
}

// bindController adds --controller-namespace.
func (k *kubeFlags) bindController(cmd *cobra.Command) {
	cmd.Flags().StringVar(&k.controller, "controller-namespace", "",
		"the controller's namespace, if not "+config.DefaultNamespace)
}

// bindFieldManager adds --field-manager.
func (k *kubeFlags) bindFieldManager(cmd *cobra.Command) {
	cmd.Flags().StringVar(&k.options.FieldManager, "field-manager", defaultFieldManager, "the plugin's --field-manager")
}

func (k *kubeFlags) loader() clientcmd.ClientConfig {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = k.kubeconfig
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &k.overrides)
}

// restConfig is replaced by tests, whose API server has no address.
var restConfig = clientcmd.ClientConfig.ClientConfig

// connect returns the cluster and the chosen namespace, which is empty with -A.
func (k *kubeFlags) connect(ctx context.Context) (*kube.Client, string, error) {
	rest, err := restConfig(k.loader())
	if err != nil {
		return nil, "", fmt.Errorf("cannot find the cluster (%w); check KUBECONFIG, or --kubeconfig and --context", err)
	}
	k.options.Namespace = cmp.Or(k.controller, config.DefaultNamespace)
	c, err := kube.New(ctx, rest, k.options)
	return c, k.chosenNamespace(), err
}

func (k *kubeFlags) chosenNamespace() string {
	if k.all {
		return ""
	}
	namespace, _, _ := k.loader().Namespace()
	return cmp.Or(k.namespace, namespace, "default")
}

// scope returns "namespace shop" or "the cluster", for use in a message.
func (k *kubeFlags) scope() string {
	if k.all {
		return "the cluster"
	}
	return "namespace " + k.chosenNamespace()
}

// rolloutArg accepts web and, as kubectl does, rollout/web. It refuses shop/web,
// which would otherwise mean another namespace's Rollout.
func rolloutArg(cmd *cobra.Command, args []string) error {
	if len(args) == 1 {
		prefix, name := path.Split(args[0])
		kind, _, _ := strings.Cut(strings.ToLower(strings.TrimSuffix(prefix, "/")), ".")
		if !slices.Contains([]string{"", "ro", "rollout", "rollouts"}, kind) || name == "" {
			return fmt.Errorf("%q is not a Rollout's name; give the name alone, and its namespace with -n", args[0])
		}
	}
	return cobra.MaximumNArgs(1)(cmd, args)
}

// rollouts reads the named Rollout, or with no name all in the chosen namespace.
func (k *kubeFlags) rollouts(ctx context.Context, names []string) (*kube.Client, []resource.Object, error) {
	c, namespace, err := k.connect(ctx)
	switch {
	case err != nil:
		return nil, nil, err
	case len(names) == 0:
		stored, err := c.Select(ctx, traffic.Rollout, namespace, "")
		return c, stored, err
	case k.all:
		return nil, nil, errors.New("a Rollout cannot be named with -A; give its namespace with -n")
	}
	ref := traffic.Ref{Kind: traffic.Rollout, Namespace: namespace, Name: path.Base(names[0])}
	ro, err := c.Get(ctx, ref)
	if errors.Is(err, traffic.ErrNotFound) {
		return nil, nil, ref.Errorf("%w", traffic.ErrNotFound).WithHint("check the name, -n and --context")
	} else if err != nil {
		return nil, nil, err
	}
	return c, []resource.Object{ro}, nil
}

func (k *kubeFlags) completeRollout(cmd *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	var names []string
	if len(args) == 0 {
		_, all, _ := k.rollouts(cmd.Context(), nil)
		for _, ro := range all {
			names = append(names, resource.String(ro, "metadata", "name"))
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
