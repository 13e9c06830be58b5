# Registers Lanekeeper in Argo Rollouts' install.yaml or namespace-install.yaml.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
- configmap.yaml
- ../../guard/policy
- rbac.yaml
patches:
- path: deployment.yaml
# Kustomize then fills in the namespace that your kustomization sets.
- target: {kind: ClusterRoleBinding, name: lanekeeper-checks}
  patch: |
    - {op: remove, path: /subjects/0/namespace}
replacements:
# The list of plugins is one string, which a patch would replace. This adds our lines after its last.
- source: {kind: ConfigMap, name: lanekeeper-registration, fieldPath: data.trafficRouterPlugins}
  targets:
  - select: {kind: ConfigMap, name: argo-rollouts-config}
    fieldPaths: [data.trafficRouterPlugins]
    options: {create: true, delimiter: "\n", index: 1000000}
