kind: Rollout
metadata: {name: mirror}
spec:
  strategy:
    canary:
      stableService: mirror-stable
      canaryService: mirror-canary
      trafficRouting:
        managedRoutes: [{name: beta}]
        plugins:
          lanekeeper/router: {traefik: {weightedTraefikServiceName: mirror}}
      steps: [{setMirrorRoute: {name: beta, match: [{method: {exact: GET}}]}}]
status: {currentStepIndex: 0}
---
kind: Rollout
metadata: {name: header}
spec:
  strategy:
    canary:
      stableService: header-stable
      canaryService: header-canary
      trafficRouting:
        managedRoutes: [{name: beta}]
        plugins:
          lanekeeper/router: {traefik: {weightedTraefikServiceName: header}}
      steps: 
      - setWeight: 20
      - setHeaderRoute:
          name: beta
          match:
          - {headerName: X-User, headerValue: {exact: 'a`b"c'}}
          - {headerName: x-user, headerValue: {prefix: qa.}}
          - {headerName: X-Region, headerValue: {regex: eu|us}}
status: {currentStepIndex: 1}
---
kind: Rollout
metadata: {name: sticky}
spec:
  strategy:
    canary:
      stableService: sticky-stable
      canaryService: sticky-canary
      trafficRouting:
        managedRoutes: [{name: beta}]
        plugins:
          lanekeeper/router: {traefik: {weightedTraefikServiceName: sticky}, sessionAffinity: {cookieName: lane}}
      steps: [{setWeight: 20}, {setWeight: 60}]
status: {currentStepIndex: 0}
---
kind: Rollout
metadata: {name: other}
spec:
  strategy:
    canary:
      stableService: other-stable
      canaryService: other-canary
      trafficRouting:
        managedRoutes: [{name: beta}]
        plugins:
          lanekeeper/router: {traefik: {weightedTraefikServiceName: other, ingressRoute: other}}
      steps: [{setWeight: 20}]
status: {currentStepIndex: 0}
---
apiVersion: traefik.io/v1alpha1
kind: TraefikService
metadata: {name: mirror}
spec:
  weighted:
    services: [{name: mirror-stable, port: 80, weight: 100}]
---
apiVersion: traefik.io/v1alpha1
kind: TraefikService
metadata: {name: header}
spec:
  weighted:
    services: [{name: header-stable, port: 80, weight: 100}]
---
apiVersion: traefik.io/v1alpha1
kind: TraefikService
metadata: {name: sticky}
spec:
  weighted:
    services: [{name: sticky-stable, port: 80, weight: 100}]
---
apiVersion: traefik.io/v1alpha1
kind: TraefikService
metadata: {name: other}
spec:
  weighted:
    services: [{name: legacy, port: 80}]
---
apiVersion: traefik.io/v1alpha1
kind: IngressRoute
metadata: {name: other}
spec:
  routes:
  - {match: "Host(`a.test`)", services: [{name: legacy, port: 80}]}
