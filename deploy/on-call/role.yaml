# What lanekeeper status, doctor and abort need, on every router. It reads no Secret, and changes no Rollout's spec.
# Bind it to the people on call: docs/security.md has the commands.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: lanekeeper-on-call
rules:
# abort sets status.abort, moves the traffic, and leaves an event.
- apiGroups: [argoproj.io]
  resources: [rollouts/status]
  verbs: [patch]
- apiGroups: [networking.k8s.io]
  resources: [ingresses]
  verbs: [get, list, watch, patch, create] # A missing NGINX canary is created at weight 0.
- apiGroups: [networking.istio.io]
  resources: [virtualservices, destinationrules]
  verbs: [get, list, watch, patch]
- apiGroups: [gateway.networking.k8s.io]
  resources: [httproutes, grpcroutes, tcproutes, tlsroutes]
  verbs: [get, list, watch, patch]
- apiGroups: [traefik.io]
  resources: [traefikservices, ingressroutes]
  verbs: [get, list, watch, patch, update]
- apiGroups: [""]
  resources: [events]
  verbs: [list, create]
# All three read the Rollout and its pods.
- apiGroups: [argoproj.io]
  resources: [rollouts, analysisruns, experiments]
  verbs: [get, list, watch]
- apiGroups: [apps]
  resources: [replicasets, deployments]
  verbs: [get, list, watch]
- apiGroups: [""]
  resources: [services, endpoints, podtemplates]
  verbs: [get, list, watch]
# The checks read these.
- apiGroups: [networking.k8s.io]
  resources: [ingressclasses]
  verbs: [get, list, watch]
- apiGroups: [elbv2.k8s.aws, eks.amazonaws.com]
  resources: [ingressclassparams, targetgroupbindings]
  verbs: [get, list, watch]
- apiGroups: [networking.istio.io]
  resources: [serviceentries, envoyfilters]
  verbs: [get, list, watch]
- apiGroups: [gateway.networking.k8s.io]
  resources: [referencegrants, gateways, gatewayclasses]
  verbs: [get, list, watch]
- apiGroups: [gateway.envoyproxy.io, gateway.kgateway.dev, agentgateway.dev, kuadrant.io, gateway.nginx.org, apisix.apache.org]
  resources: ["*"]
  verbs: [get, list, watch]
# These show the plugin's registration, the cluster's name in records, the controller's leader and its rights.
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [argo-rollouts-config, kube-root-ca.crt]
  verbs: [get, list]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get]
- apiGroups: [authorization.k8s.io]
  resources: [subjectaccessreviews]
  verbs: [create]
