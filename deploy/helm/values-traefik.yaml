# For Traefik's IngressRoutes. Give this after values-url.yaml or values-image.yaml.
# Helm replaces lists: beside another file that has additionalRules, copy the last two rules into that one instead.
providerRBAC:
  additionalRules:
  # Helm replaces lists, so this rule is repeated from values-url.yaml and values-image.yaml.
  - apiGroups: [networking.k8s.io, elbv2.k8s.aws, eks.amazonaws.com, networking.istio.io, gateway.networking.k8s.io]
    resources: [ingressclasses, ingressclassparams, serviceentries, envoyfilters, gatewayclasses]
    verbs: [get, list, watch]
  - apiGroups: [traefik.io]
    resources: [ingressroutes]
    verbs: [get, list, watch, patch]
  # The chart's traefik provider has get, watch and update.
  - apiGroups: [traefik.io]
    resources: [traefikservices]
    verbs: [list]
