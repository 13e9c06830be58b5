# The team's own cookie returns after the update.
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
          lanekeeper/router: {traefik: {weightedTraefikServiceName: web}, sessionAffinity: {cookieName: lane, sameSite: Lax, maxAge: 1h}}
      steps: [{setWeight: 20}, {setWeight: 100}]
status: {currentStepIndex: 0}
---
apiVersion: traefik.io/v1alpha1
kind: TraefikService
metadata: {name: web}
spec:
  weighted:
    services: [{name: web-stable, port: 80, weight: 100}]
    sticky: {cookie: {name: own}}
