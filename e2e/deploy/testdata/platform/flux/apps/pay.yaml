apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: pay
spec:
  chart:
    spec:
      chart: charts/service
      sourceRef: {kind: GitRepository, name: flux-system, namespace: flux-system}
  valuesFrom:
  - {kind: ConfigMap, name: pay}
  values:
    steps:
    - setWeight: 15
    - setWeight: ${last}
