kind: Rollout
metadata: {name: web}
spec:
  strategy:
    canary:
      stableService: web-stable
      canaryService: web-canary
      trafficRouting:
        managedRoutes: [{name: beta}]
        plugins:
          lanekeeper/router: {traefik: {weightedTraefikServiceName: web}}
      steps: [{experiment: {templates: [{name: baseline, specRef: stable, weight: 10}]}}]
status: {currentStepIndex: 0}
---
apiVersion: traefik.io/v1alpha1
kind: TraefikService
metadata: {name: web}
spec:
  weighted:
    services: [{name: web-stable, port: 80, weight: 100}]
