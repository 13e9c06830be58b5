package harness

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"syscall"

	rolloutsv1 "github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Guard is the built binary, running as lanekeeper guard.
type Guard struct{ *Process }

// StartGuard runs lanekeeper guard with the controller's stock rights, until the test ends.
func (ns *Namespace) StartGuard(flags ...string) Guard {
	ns.t.Helper()
	return ns.startGuard(ns.cluster.kubeconfig, flags)
}

// StartNamespacedGuard is StartGuard with the ServiceAccount and Role of Argo's
// namespace-install.yaml, in this namespace, which is also its default.
func (ns *Namespace) StartNamespacedGuard(flags ...string) Guard {
	ns.t.Helper()
	objects, err := ns.cluster.published(ns.ctx, argoModule, "manifests/namespace-install.yaml", "ServiceAccount",
		"Role", "RoleBinding")
	must(ns.t, err)
	for _, obj := range objects {
		must(ns.t, client.IgnoreAlreadyExists(ns.client.Create(ns.ctx, obj)))
	}
	token := &authenticationv1.TokenRequest{}
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: ns.Name, Name: "argo-rollouts"}}
	must(ns.t, ns.cluster.Client.SubResource("token").Create(ns.ctx, account, token))

	config := ns.cluster.adminKubeconfig()
	config.AuthInfos["harness"] = &clientcmdapi.AuthInfo{Token: token.Status.Token}
	config.Contexts["harness"].Namespace = ns.Name
	path := filepath.Join(ns.cluster.dir, fmt.Sprintf("kubeconfig%d", ns.cluster.serial.Add(1)))
	must(ns.t, clientcmd.WriteToFile(config, path))
	return ns.startGuard(path, flags)
}

func (ns *Namespace) startGuard(kubeconfig string, flags []string) Guard {
	ns.t.Helper()
	return Guard{ns.cluster.StartProcess(ns.t, ns.cluster.programs.Plugin, append([]string{"guard"}, flags...),
		"KUBECONFIG="+kubeconfig)}
}

// AwaitEnd waits for the guard to end, and returns its exit code and its lines.
func (g Guard) AwaitEnd() (int, []string) {
	g.t.Helper()
	must(g.t, poll(func() error {
		select {
		case <-g.exited:
			return nil
		default:
			return errors.New("the guard has not ended")
		}
	}))
	lines := g.log.lines()
	return g.cmd.ProcessState.ExitCode(), lines[:len(lines)-1] // The last is the harness's.
}

// Terminate sends SIGTERM, and is then AwaitEnd.
func (g Guard) Terminate() (int, []string) {
	g.t.Helper()
	must(g.t, g.cmd.Process.Signal(syscall.SIGTERM))
	return g.AwaitEnd()
}

// DeployedGuard returns the pod of deploy/guard, once the API server has accepted its Deployment.
func (ns *Namespace) DeployedGuard() corev1.PodSpec {
	ns.t.Helper()
	objects, err := readManifest(filepath.Join(ns.cluster.Root(), "deploy", "guard", "deployment.yaml"))
	must(ns.t, err)
	obj := objects[0]
	must(ns.t, ns.client.Create(ns.ctx, obj, client.DryRunAll, client.FieldValidation(metav1.FieldValidationStrict)))
	var deployment appsv1.Deployment
	must(ns.t, runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &deployment))
	return deployment.Spec.Template.Spec
}

// withoutPolicy is the label of a Rollout that the guard's admission policy does not see.
const withoutPolicy = "without-guard-policy"

// installGuardPolicy puts deploy/guard/policy in force, as the default install does.
func (c *Cluster) installGuardPolicy(ctx context.Context) error {
	objects, err := readManifest(filepath.Join(c.Root(), "deploy", "guard", "policy", "policy.yaml"))
	for _, obj := range objects {
		if obj.GetKind() == "ValidatingAdmissionPolicyBinding" {
			unlabelled := []any{map[string]any{"key": withoutPolicy, "operator": "DoesNotExist"}}
			err = errors.Join(err, unstructured.SetNestedSlice(obj.Object, unlabelled,
				"spec", "matchResources", "objectSelector", "matchExpressions"))
		}
		err = errors.Join(err, c.Client.Create(ctx, obj, client.FieldValidation(metav1.FieldValidationStrict)))
	}
	return err
}

// LiftGuardPolicy treats the Rollout as a cluster without the guard's admission policy would.
func (r *Rollout) LiftGuardPolicy() {
	r.ns.t.Helper()
	r.ns.Patch(RolloutKind, r.Name, fmt.Sprintf(`metadata: {labels: {%s: ""}}`, withoutPolicy))
}

// InstanceLabels are the labels, as YAML, without which this namespace's controller would not see an AnalysisTemplate.
func (ns *Namespace) InstanceLabels() string {
	if ns.controller.instanceID == "" {
		return "{}"
	}
	return fmt.Sprintf("{%s: %s}", rolloutsv1.LabelKeyControllerInstanceID, ns.controller.instanceID)
}
