# Lets the controller of Argo Rollouts' install.yaml write Traefik's IngressRoutes.
# Beside namespace-install.yaml, use ../traefik-namespaced instead.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
- rbac.yaml
patches:
# Kustomize then fills in the namespace that your kustomization sets.
- target: {kind: ClusterRoleBinding, name: lanekeeper-traefik}
  patch: |
    - {op: remove, path: /subjects/0/namespace}
