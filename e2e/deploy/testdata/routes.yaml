# All four kinds of route, two weighted rules, another team's backend and a canary-only rule of the team's own.
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: web
  labels: {team: shop}
spec:
  parentRefs: [{name: public}]
  hostnames: [web.example.com]
  rules:
  - matches: [{path: {type: PathPrefix, value: /api}}]
    backendRefs:
    - {name: web-stable, port: 80, weight: 80}
    - {name: web-canary, port: 80, weight: 0}
    - {name: web-legacy, port: 80, weight: 20}
  - name: pages
    matches: [{path: {type: PathPrefix, value: /}}]
    backendRefs: [{name: web-stable, port: 80, weight: 100}, {name: web-canary, port: 80, weight: 0}]
  - name: beta-testers
    matches: [{path: {type: PathPrefix, value: /preview}}]
    backendRefs: [{name: web-canary, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: GRPCRoute
metadata: {name: web}
spec:
  parentRefs: [{name: public}]
  hostnames: [rpc.example.com]
  rules:
  - backendRefs: [{name: web-stable, port: 80, weight: 100}, {name: web-canary, port: 80, weight: 0}]
---
apiVersion: gateway.networking.k8s.io/v1alpha2
kind: TCPRoute
metadata: {name: web}
spec:
  parentRefs: [{name: public}]
  rules:
  - backendRefs: [{name: web-stable, port: 80, weight: 100}, {name: web-canary, port: 80, weight: 0}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: TLSRoute
metadata: {name: web}
spec:
  parentRefs: [{name: public}]
  hostnames: [tls.example.com]
  rules:
  - backendRefs: [{name: web-stable, port: 80, weight: 100}, {name: web-canary, port: 80, weight: 0}]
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
        managedRoutes: [{name: beta}, {name: shadow}]
        plugins:
          lanekeeper/router:
            gatewayAPI: {httpRoute: web, grpcRoute: web, tcpRoute: web, tlsRoute: web}
      steps:
      - setWeight: 50
      - setHeaderRoute: {name: beta, match: [{headerName: X-Beta, headerValue: {exact: "yes"}}]}
      - setMirrorRoute: {name: shadow, percentage: 30, match: [{method: {exact: GET}}]}
      - experiment:
          templates: [{name: baseline, specRef: stable, weight: 10}, {name: candidate, specRef: canary, weight: 10}]
