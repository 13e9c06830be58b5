apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: flux-system, namespace: flux-system}
spec:
  path: ./flux/edge
  sourceRef: {kind: GitRepository, name: flux-system}
