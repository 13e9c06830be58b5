apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: lanekeeper-traefik
rules:
- apiGroups: [traefik.io]
  resources: [ingressroutes]
  verbs: [get, list, watch, patch]
# Argo Rollouts' own role has get, watch and update. With list, cleanup also finds those that no Rollout names any more.
- apiGroups: [traefik.io]
  resources: [traefikservices]
  verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: lanekeeper-traefik
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: lanekeeper-traefik
subjects:
- kind: ServiceAccount
  name: argo-rollouts
  namespace: argo-rollouts
