# The routes hold the weights themselves.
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
          lanekeeper/router: {traefik: {ingressRoute: web}}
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
kind: IngressRoute
metadata: {name: web}
spec:
  routes:
  - {match: "Host(`a.test`)", syntax: v2, priority: 50, services: [{name: web-stable, port: 80, weight: 100}]}
  - {match: "Host(`preview.test`)", services: [{name: web-canary, port: 80}]}
