# For ALB. Give this after values-url.yaml or values-image.yaml.
controller:
  extraEnv:
  # Steps wait if the role below does not work. Without this, they go on unverified, with a Warning.
  - name: LANEKEEPER_AWS_VERIFY_TARGET_GROUP
    value: "true"
serviceAccount:
  annotations:
    # IRSA: a role with deploy/iam-policy.json. With EKS Pod Identity, leave this out.
    eks.amazonaws.com/role-arn: arn:aws:iam::111122223333:role/argo-rollouts
providerRBAC:
  additionalRules:
  # Helm replaces lists, so this rule is repeated from values-url.yaml and values-image.yaml.
  - apiGroups: [networking.k8s.io, elbv2.k8s.aws, eks.amazonaws.com, networking.istio.io, gateway.networking.k8s.io]
    resources: [ingressclasses, ingressclassparams, serviceentries, envoyfilters, gatewayclasses]
    verbs: [get, list, watch]
  # EKS Auto Mode has TargetGroupBindings of its own, which the chart's role lacks.
  - apiGroups: [eks.amazonaws.com]
    resources: [targetgroupbindings]
    verbs: [get, list]
