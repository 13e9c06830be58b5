# For Gateway API. Give this after values-url.yaml or values-image.yaml.
# Helm replaces lists: beside values-aws.yaml, use values-gateway-api-with-aws.yaml instead.
providerRBAC:
  additionalRules:
  # Helm replaces lists, so this rule is repeated from values-url.yaml and values-image.yaml.
  - apiGroups: [networking.k8s.io, elbv2.k8s.aws, eks.amazonaws.com, networking.istio.io, gateway.networking.k8s.io]
    resources: [ingressclasses, ingressclassparams, serviceentries, envoyfilters, gatewayclasses]
    verbs: [get, list, watch]
  # The chart's gatewayAPI provider lacks patch.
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
