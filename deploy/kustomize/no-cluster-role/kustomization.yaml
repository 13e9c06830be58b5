# Leaves out the ClusterRole of ../plugin. List it after that component, where you may create nothing that is cluster-wide.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
- target: {group: rbac.authorization.k8s.io, name: lanekeeper-checks}
  patch: |
    $patch: delete
    kind: Any
    metadata: {name: any}
