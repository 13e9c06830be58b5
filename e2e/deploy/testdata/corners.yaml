# What the examples lack: a header route on two actions, one of them a defaultBackend,
# subsets without labels, and another team's destination.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: public}
spec:
  defaultBackend: {service: {name: pages, port: {name: use-annotation}}}
  rules:
  - http:
      paths:
      - {path: /api, pathType: Prefix, backend: {service: {name: api, port: {name: use-annotation}}}}
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: {name: web}
spec:
  hosts: [web]
  http:
  - route:
    - {destination: {host: web, subset: stable}, weight: 80}
    - {destination: {host: web, subset: canary}}
    - {destination: {host: web-legacy}, weight: 20}
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: {name: web}
spec:
  host: web
  subsets: [{name: stable}, {name: canary}]
---
apiVersion: argoproj.io/v1alpha1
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
          lanekeeper/router:
            alb: {ingress: public, actions: [pages, api], servicePort: 80}
            istio:
              virtualService: {name: web}
              destinationRule: {name: web, stableSubsetName: stable, canarySubsetName: canary}
      steps:
      - setWeight: 50
      - setHeaderRoute: {name: beta, match: [{headerName: X-Beta, headerValue: {exact: "yes"}}]}
