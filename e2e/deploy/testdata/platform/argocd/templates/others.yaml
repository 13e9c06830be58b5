apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: web, namespace: argocd}
spec:
  destination: {name: prod, namespace: shop}
  source:
    repoURL: https://git.example.com/platform.git
    path: web/prod
    kustomize:
      commonAnnotations: {team: web}
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: cache, namespace: argocd}
spec:
  destination: {name: prod, namespace: shop}
  source: {repoURL: https://charts.example.com, chart: redis, targetRevision: 1.0.0}
