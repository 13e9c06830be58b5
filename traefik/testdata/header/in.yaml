# The copy keeps the middlewares, and stays below the longer match.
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
          lanekeeper/router: {traefik: {weightedTraefikServiceName: web, ingressRoute: web}}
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
apiVersion: traefik.io/v1alpha1
kind: TraefikService
metadata: {name: web}
spec:
  weighted:
    services: [{name: web-stable, port: 80, weight: 100}]
---
apiVersion: traefik.io/v1alpha1
kind: IngressRoute
metadata: {name: web}
spec:
  routes:
  - {match: "Host(`a.test`) || Host(`b.test`)", middlewares: [{name: login}], services: [{kind: TraefikService, name: web}]}
  - {match: "Host(`a.test`) && PathPrefix(`/api`)", services: [{name: api, port: 80}]}
