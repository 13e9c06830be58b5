package cluster

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/kube"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/record"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// ConfigMap is the kind of that name.
var ConfigMap = &traffic.Kind{Name: "ConfigMap", APIVersion: "v1", Resource: "configmaps"}

// Names are the ids under which a plugin in this cluster may have written its entries in a record. An id is a digest of
// the cluster's certificate authority. It matters where several clusters share one Istio primary.
type Names []string

// FindNames returns the digest of the certificate authority that pods see, which every namespace has in a ConfigMap,
// and that of the kubeconfig's, which may differ.
func FindNames(ctx context.Context, client *kube.Client, namespaces ...string) Names {
	for _, namespace := range slices.Concat(namespaces, []string{"default", "kube-public"}) {
		root, _ := client.Get(ctx, traffic.Ref{Kind: ConfigMap, Namespace: namespace, Name: "kube-root-ca.crt"})
		if authority := resource.String(root, "data", "ca.crt"); authority != "" {
			return Names{resource.Digest(authority), client.ID()}
		}
	}
	return Names{client.ID()}
}

// Owns reports whether an entry is this cluster's. uid is that of the Rollout of its name here, if there is one.
func (n Names) Owns(owner record.Owner, uid types.UID) bool {
	sameRollout := uid != "" && owner.UID == string(uid)
	return owner.Cluster == "" || slices.Contains(n, owner.Cluster) || sameRollout
}
