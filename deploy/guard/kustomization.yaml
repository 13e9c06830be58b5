apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
# The controller's namespace, which has its ServiceAccount.
namespace: argo-rollouts
resources:
- deployment.yaml
