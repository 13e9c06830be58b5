apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: lanekeeper-gateway-api
rules:
- apiGroups: [gateway.networking.k8s.io]
  resources: [httproutes, grpcroutes, tcproutes, tlsroutes]
  verbs: [get, list, watch, patch]
# The checks read these.
- apiGroups: [gateway.networking.k8s.io]
  resources: [referencegrants, gateways]
  verbs: [get, list, watch]
# A named rule is copied only if no policy is attached to it. Add the API group of any other Gateway's policies.
- apiGroups: [gateway.envoyproxy.io, gateway.kgateway.dev, agentgateway.dev, kuadrant.io, gateway.nginx.org, apisix.apache.org]
  resources: ["*"]
  verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: lanekeeper-gateway-api
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: lanekeeper-gateway-api
subjects:
- kind: ServiceAccount
  name: argo-rollouts
  namespace: argo-rollouts
