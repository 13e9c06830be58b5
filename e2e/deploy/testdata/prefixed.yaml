# Every name reference, as namePrefix must leave it. The input is this file without the prefix.
# Routes, subsets and ports share their names with objects, and must keep them.
apiVersion: v1
kind: Service
metadata: {name: prod-web}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: prod-public}
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: {name: prod-subsets}
spec: {host: prod-web}
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: {name: prod-mesh}
spec:
  hosts: [prod-web, web.example.com]
  http:
  - name: web
    route: [{destination: {host: prod-web, subset: web}}, {destination: {host: elsewhere}}]
    mirror: {host: prod-web}
  - mirrors: [{destination: {host: prod-web}}]
  tls: [{route: [{destination: {host: prod-web}}]}]
  tcp: [{route: [{destination: {host: prod-web}}]}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: prod-http}
spec:
  parentRefs: [{name: web}]
  rules:
  - name: web
    filters: [{type: RequestMirror, requestMirror: {backendRef: {name: prod-web}}}]
    backendRefs:
    - name: prod-web
      filters: [{type: RequestMirror, requestMirror: {backendRef: {name: prod-web}}}]
    - name: elsewhere
---
apiVersion: gateway.networking.k8s.io/v1
kind: GRPCRoute
metadata: {name: prod-grpc}
spec:
  parentRefs: [{name: web}]
  rules:
  - name: web
    filters: [{type: RequestMirror, requestMirror: {backendRef: {name: prod-web}}}]
    backendRefs:
    - name: prod-web
      filters: [{type: RequestMirror, requestMirror: {backendRef: {name: prod-web}}}]
    - name: elsewhere
---
apiVersion: gateway.networking.k8s.io/v1
kind: TCPRoute
metadata: {name: prod-tcp}
spec:
  parentRefs: [{name: web}]
  rules:
  - name: web
    backendRefs: [{name: prod-web}, {name: elsewhere}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: TLSRoute
metadata: {name: prod-tls}
spec:
  parentRefs: [{name: web}]
  rules:
  - name: web
    backendRefs: [{name: prod-web}, {name: elsewhere}]
---
apiVersion: traefik.io/v1alpha1
kind: TraefikService
metadata: {name: prod-split}
spec:
  weighted:
    services: [{name: prod-web}, {name: elsewhere}]
---
apiVersion: traefik.io/v1alpha1
kind: TraefikService
metadata: {name: prod-copies}
spec:
  mirroring: {name: prod-split, kind: TraefikService, mirrors: [{name: prod-web}]}
---
apiVersion: traefik.io/v1alpha1
kind: IngressRoute
metadata: {name: prod-entry}
spec:
  routes:
  - services: [{name: prod-split, kind: TraefikService}, {name: prod-web}, {name: elsewhere}]
---
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: prod-web}
spec:
  strategy:
    canary:
      pingPong: {pingService: prod-web, pongService: prod-web}
      trafficRouting:
        plugins:
          lanekeeper/router:
            alb:
              ingress: prod-public
              ingresses: [prod-public, elsewhere]
              additionalIngresses: [prod-public]
              rootService: prod-web
              actions: [prod-web, pages]
              servicePort: web
            istio:
              virtualService: {name: prod-mesh, routes: [web]}
              virtualServices: [{name: prod-mesh}, {name: mesh.elsewhere}]
              destinationRule: {name: prod-subsets, stableSubsetName: web}
              destinationRules: [{name: prod-subsets}]
            nginx:
              stableIngress: prod-public
              stableIngresses: [prod-public]
            traefik:
              weightedTraefikServiceName: prod-split
              weightedTraefikServiceNames: [prod-split, elsewhere]
              ingressRoute: prod-entry
              ingressRoutes: [prod-entry, elsewhere]
            gatewayAPI:
              httpRoute: prod-http
              httpRoutes: [{name: prod-http, ruleName: http}, {name: elsewhere}]
              grpcRoute: prod-grpc
              grpcRoutes: [{name: prod-grpc, ruleName: grpc}, {name: elsewhere}]
              tcpRoute: prod-tcp
              tcpRoutes: [{name: prod-tcp, ruleName: tcp}, {name: elsewhere}]
              tlsRoute: prod-tls
              tlsRoutes: [{name: prod-tls, ruleName: tls}, {name: elsewhere}]
              httpRouteRuleName: http
          argoproj-labs/gatewayAPI:
            httpRoute: prod-http
            httpRoutes: [{name: prod-http, ruleName: http}, {name: elsewhere}]
            grpcRoute: prod-grpc
            grpcRoutes: [{name: prod-grpc, ruleName: grpc}, {name: elsewhere}]
            tcpRoute: prod-tcp
            tcpRoutes: [{name: prod-tcp, ruleName: tcp}, {name: elsewhere}]
            tlsRoute: prod-tls
            tlsRoutes: [{name: prod-tls, ruleName: tls}, {name: elsewhere}]
