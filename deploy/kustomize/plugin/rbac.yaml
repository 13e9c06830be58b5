# What the checks read beyond Argo Rollouts' own role. Routing works without it, and lanekeeper doctor names what is missing.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: lanekeeper-checks
rules:
- apiGroups: [networking.k8s.io, elbv2.k8s.aws, eks.amazonaws.com, networking.istio.io, gateway.networking.k8s.io]
  resources: [ingressclasses, ingressclassparams, serviceentries, envoyfilters, gatewayclasses]
  verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: lanekeeper-checks
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: lanekeeper-checks
subjects:
- kind: ServiceAccount
  name: argo-rollouts
  namespace: argo-rollouts
