# Leaves out the admission policy of ../plugin. List it after that component,
# before Kubernetes 1.30 or where you may create nothing that is cluster-wide.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
- target: {group: admissionregistration.k8s.io, name: lanekeeper-guard}
  patch: |
    $patch: delete
    kind: Any
    metadata: {name: any}
