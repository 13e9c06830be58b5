package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cluster"
)

// kubeFlags choose a cluster and a namespace, as kubectl's do.
type kubeFlags struct {
	kubeconfig, context, namespace string
	all                            bool
	options                        cluster.Options
}

func (k *kubeFlags) bind(cmd *cobra.Command) {
	k.options = cluster.Options{FieldManager: defaultFieldManager, QPS: defaultQPS, Burst: defaultBurst, Guest: true}
	flags := cmd.Flags()
	flags.StringVar(&k.kubeconfig, "kubeconfig", "", "the kubeconfig file")
	flags.StringVar(&k.context, "context", "", "the kubeconfig context")
	flags.StringVarP(&k.namespace, "namespace", "n", "", "the namespace, in place of the context's")
	_ = cmd.RegisterFlagCompletionFunc("context", func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
		config, _ := k.loader().RawConfig()
		return slices.Sorted(maps.Keys(config.Contexts)), cobra.ShellCompDirectiveNoFileComp
	})
}

// bindAll adds -A.
func (k *kubeFlags) bindAll(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&k.all, "all-namespaces", "A", false, "every namespace")
}

func (k *kubeFlags) loader() clientcmd.ClientConfig {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = k.kubeconfig
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: k.context})
}

// connect returns the cluster and the chosen namespace, which is empty with -A.
func (k *kubeFlags) connect() (*cluster.Cluster, string, error) {
	loader := k.loader()
	config, err := loader.ClientConfig()
	if err != nil {
		return nil, "", fmt.Errorf("cannot find the cluster (%w); check KUBECONFIG, or --kubeconfig and --context", err)
	}
	c, err := cluster.New(config, k.options)
	if k.all {
		return c, "", err
	}
	namespace, _, _ := loader.Namespace()
	return c, cmp.Or(k.namespace, namespace, "default"), err
}
