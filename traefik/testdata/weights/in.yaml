# A third Service keeps its share, and the canary is modelled on stable.
kind: Rollout
metadata: {name: web}
spec:
  strategy:
    canary:
      stableService: web-stable
      canaryService: web-canary
      trafficRouting:
        managedRoutes: [{name: beta}]
        maxTrafficWeight: 1000
        plugins:
          lanekeeper/router: {traefik: {weightedTraefikServiceNames: [web, shared]}}
      steps: [{setWeight: 5}]
status: {currentStepIndex: 0}
---
apiVersion: traefik.io/v1alpha1
kind: TraefikService
metadata: {name: web}
spec:
  weighted:
    services: [{name: web-stable, port: http, scheme: h2c, weight: 100}]
---
apiVersion: traefik.io/v1alpha1
kind: TraefikService
metadata: {name: shared}
spec:
  weighted:
    services: [{name: legacy, port: 80, weight: 2000}, {name: web-stable, port: 80, weight: 8000}]
