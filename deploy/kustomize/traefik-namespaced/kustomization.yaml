# The rights of ../traefik as a Role, for Argo Rollouts' namespace-install.yaml.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
components:
- ../traefik
patches:
- target: {kind: ClusterRole, name: lanekeeper-traefik}
  options: {allowKindChange: true}
  patch: |
    - {op: replace, path: /kind, value: Role}
- target: {kind: ClusterRoleBinding, name: lanekeeper-traefik}
  options: {allowKindChange: true}
  patch: |
    - {op: replace, path: /kind, value: RoleBinding}
    - {op: replace, path: /roleRef/kind, value: Role}
