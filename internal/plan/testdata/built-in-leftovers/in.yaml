# An abort with no record removes what the built-in routers left, and nothing else.
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: web}
spec:
  strategy:
    canary:
      stableService: web-stable
      canaryService: web-canary
      trafficRouting:
        managedRoutes: [{name: beta}, {name: shadow}]
        plugins:
          lanekeeper/router:
            alb: {ingress: web}
            istio: {virtualService: {name: web}}
      steps:
      - setHeaderRoute: {name: beta, match: [{headerName: a, headerValue: {exact: b}}]}
status: {abort: true, canary: {weights: {additional: [{serviceName: web-arm, weight: 10}]}}}
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: {name: web}
spec:
  hosts: [web.example.com]
  http:
  - {name: beta, match: [{headers: {a: {exact: b}}}], route: [{destination: {host: web-canary}, weight: 100}]}
  - {name: beta, match: [{headers: {c: {exact: d}}}], route: [{destination: {host: cart-canary}, weight: 100}]}
  - route:
    - {destination: {host: web-stable}, weight: 70}
    - {destination: {host: web-canary}, weight: 20}
    - {destination: {host: web-arm}, weight: 10}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: web
  annotations:
    alb.ingress.kubernetes.io/actions.beta: '{"type":"forward","forwardConfig":{"targetGroups":[{"serviceName":"web-canary","servicePort":"80","weight":100}]}}'
    alb.ingress.kubernetes.io/conditions.beta: '[]'
    alb.ingress.kubernetes.io/actions.web-stable: '{"type":"forward","forwardConfig":{"targetGroups":[{"serviceName":"web-canary","servicePort":"80","weight":20},{"serviceName":"web-arm","servicePort":"80","weight":10},{"serviceName":"web-stable","servicePort":"80","weight":70}]}}'
    rollouts.argoproj.io/managed-alb-annotations: '{"cart":["x"],"web":["alb.ingress.kubernetes.io/actions.web-stable"]}'
spec:
  rules:
  - http:
      paths:
      - {path: /*, pathType: ImplementationSpecific, backend: {service: {name: beta, port: {name: use-annotation}}}}
      - {path: /, pathType: Prefix, backend: {service: {name: web-stable, port: {name: use-annotation}}}}
