package bluegreen

import (
	"context"
	"errors"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"github.com/hashicorp/go-hclog"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/kube"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/recovery"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// restartDelay is well below the 30 s for which the admission policy waits for a guard.
const restartDelay = 5 * time.Second

// Controller waits until it can return the controller's instance id and a namespace that the controller covers.
type Controller func(context.Context) (instance, namespace string, err error)

// RunInPlugin guards the Rollouts of the plugin's controller until ctx ends. It starts again after any failure.
// namespaced says that the controller is known to cover only its one namespace.
func RunInPlugin(ctx context.Context, client *kube.Client, controller Controller, namespaced bool, log hclog.Logger) {
	instance, namespace, err := controller(ctx)
	if err != nil {
		return
	}
	labels := "!" + v1alpha1.LabelKeyControllerInstanceID
	if instance != "" {
		labels = v1alpha1.LabelKeyControllerInstanceID + "=" + instance
	}
	repaired := func(ref traffic.Ref, hash string) {
		log.Info("cleared an inherited checkpoint", "namespace", ref.Namespace, "rollout", ref.Name, "revision", hash)
	}
	warn := func(err error) { log.Warn("the blue-green guard failed, and tries again", "error", err.Error()) }
	watch := func(namespace string) error {
		guard := Guard{Client: client, Namespace: namespace, Labels: labels, Repaired: repaired}
		ready := func() { log.Info("the blue-green guard is watching", "namespace", namespace, "labels", labels) }
		return recovery.Do(func() error { return guard.Watch(ctx, ready, warn) })
	}
	wait.UntilWithContext(ctx, func(context.Context) {
		var err error
		if !namespaced {
			err = watch("")
		}
		if namespaced || errors.Is(err, traffic.ErrForbidden) { // Not every system shows the controller's flags.
			err = watch(namespace)
		}
		if err != nil {
			warn(err)
		}
	}, restartDelay)
}
