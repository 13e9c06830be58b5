# The slash in the plugin's name is escaped, or it would divide the path.
nameReference:
- kind: Ingress
  group: networking.k8s.io
  fieldSpecs:
  - kind: Rollout
    path: spec/strategy/canary/trafficRouting/plugins/lanekeeper\/router/alb/ingress
  - kind: Rollout
    path: spec/strategy/canary/trafficRouting/plugins/lanekeeper\/router/alb/ingresses
  - kind: Rollout
    path: spec/strategy/canary/trafficRouting/plugins/lanekeeper\/router/alb/additionalIngresses
  - kind: Rollout
    path: spec/strategy/canary/trafficRouting/plugins/lanekeeper\/router/nginx/stableIngress
  - kind: Rollout
    path: spec/strategy/canary/trafficRouting/plugins/lanekeeper\/router/nginx/stableIngresses
- kind: VirtualService
  group: networking.istio.io
  fieldSpecs:
  - kind: Rollout
    path: spec/strategy/canary/trafficRouting/plugins/lanekeeper\/router/istio/virtualService/name
  - kind: Rollout
    path: spec/strategy/canary/trafficRouting/plugins/lanekeeper\/router/istio/virtualServices/name
- kind: DestinationRule
  group: networking.istio.io
  fieldSpecs:
  - kind: Rollout
    path: spec/strategy/canary/trafficRouting/plugins/lanekeeper\/router/istio/destinationRule/name
  - kind: Rollout
    path: spec/strategy/canary/trafficRouting/plugins/lanekeeper\/router/istio/destinationRules/name
- kind: HTTPRoute
  group: gateway.networking.k8s.io
  fieldSpecs:
  - kind: Rollout
    path: spec/strategy/canary/trafficRouting/plugins/lanekeeper\/router/gatewayAPI/httpRoute
  - kind: Rollout
    path: spec/strategy/canary/trafficRouting/plugins/lanekeeper\/router/gatewayAPI/httpRoutes/name
  - kind: Rollout
    path: spec/strategy/canary/trafficRouting/plugins/argoproj-labs\/gatewayAPI/httpRoute
  - kind: Rollout
    path: spec/strategy/canary/trafficRouting/plugins/argoproj-labs\/gatewayAPI/httpRoutes/name
- kind: GRPCRoute
  group: gateway.networking.k8s.io
  fieldSpecs:
  - kind: Rollout
    path: spec/strategy/canary/trafficRouting/plugins/lanekeeper\/router/gatewayAPI/grpcRoute
  - kind: Rollout
    path: spec/strategy/canary/trafficRouting/plugins/lanekeeper\/router/gatewayAPI/grpcRoutes/name
  - kind: Rollout
    path: spec/strategy/canary/trafficRouting/plugins/argoproj-labs\/gatewayAPI/grpcRoute
  - kind: Rollout
    path: spec/strategy/canary/trafficRouting/plugins/argoproj-labs\/gatewayAPI/grpcRoutes/name
- kind: TCPRoute
  group: gateway.networking.k8s.io
  fieldSpecs:
  - kind: Rollout
    path: spec/strategy/canary/trafficRouting/plugins/lanekeeper\/router/gatewayAPI/tcpRoute
  - kind: Rollout
    path: spec/strategy/canary/trafficRouting/plugins/lanekeeper\/router/gatewayAPI/tcpRoutes/name
  - kind: Rollout
    path: spec/strategy/canary/trafficRouting/plugins/argoproj-labs\/gatewayAPI/tcpRoute
  - kind: Rollout
    path: spec/strategy/canary/trafficRouting/plugins/argoproj-labs\/gatewayAPI/tcpRoutes/name
- kind: TLSRoute
  group: gateway.networking.k8s.io
  fieldSpecs:
  - kind: Rollout
    path: spec/strategy/canary/trafficRouting/plugins/lanekeeper\/router/gatewayAPI/tlsRoute
  - kind: Rollout
    path: spec/strategy/canary/trafficRouting/plugins/lanekeeper\/router/gatewayAPI/tlsRoutes/name
  - kind: Rollout
    path: spec/strategy/canary/trafficRouting/plugins/argoproj-labs\/gatewayAPI/tlsRoute
  - kind: Rollout
    path: spec/strategy/canary/trafficRouting/plugins/argoproj-labs\/gatewayAPI/tlsRoutes/name
- kind: TraefikService
  group: traefik.io
  fieldSpecs:
  - kind: Rollout
    path: spec/strategy/canary/trafficRouting/plugins/lanekeeper\/router/traefik/weightedTraefikServiceName
  - kind: Rollout
    path: spec/strategy/canary/trafficRouting/plugins/lanekeeper\/router/traefik/weightedTraefikServiceNames
  - kind: IngressRoute
    group: traefik.io
    path: spec/routes/services/name
  - kind: TraefikService
    group: traefik.io
    path: spec/weighted/services/name
  - kind: TraefikService
    group: traefik.io
    path: spec/mirroring/name
  - kind: TraefikService
    group: traefik.io
    path: spec/mirroring/mirrors/name
- kind: IngressRoute
  group: traefik.io
  fieldSpecs:
  - kind: Rollout
    path: spec/strategy/canary/trafficRouting/plugins/lanekeeper\/router/traefik/ingressRoute
  - kind: Rollout
    path: spec/strategy/canary/trafficRouting/plugins/lanekeeper\/router/traefik/ingressRoutes
- kind: Service
  version: v1
  fieldSpecs:
  # An action that is named after a Service is renamed with it, as the backend in its Ingress is.
  - kind: Rollout
    path: spec/strategy/canary/trafficRouting/plugins/lanekeeper\/router/alb/rootService
  - kind: Rollout
    path: spec/strategy/canary/trafficRouting/plugins/lanekeeper\/router/alb/actions
  # Argo's file lacks these two.
  - kind: Rollout
    path: spec/strategy/canary/pingPong/pingService
  - kind: Rollout
    path: spec/strategy/canary/pingPong/pongService
  # Lanekeeper knows its destinations by their Services, so hosts must follow too.
  - kind: VirtualService
    group: networking.istio.io
    path: spec/hosts
  - kind: VirtualService
    group: networking.istio.io
    path: spec/http/route/destination/host
  - kind: VirtualService
    group: networking.istio.io
    path: spec/tls/route/destination/host
  - kind: VirtualService
    group: networking.istio.io
    path: spec/tcp/route/destination/host
  - kind: VirtualService
    group: networking.istio.io
    path: spec/http/mirror/host
  - kind: VirtualService
    group: networking.istio.io
    path: spec/http/mirrors/destination/host
  - kind: DestinationRule
    group: networking.istio.io
    path: spec/host
  # Kustomize knows no reference of Gateway API.
  - kind: HTTPRoute
    group: gateway.networking.k8s.io
    path: spec/rules/backendRefs/name
  - kind: HTTPRoute
    group: gateway.networking.k8s.io
    path: spec/rules/filters/requestMirror/backendRef/name
  - kind: HTTPRoute
    group: gateway.networking.k8s.io
    path: spec/rules/backendRefs/filters/requestMirror/backendRef/name
  - kind: GRPCRoute
    group: gateway.networking.k8s.io
    path: spec/rules/backendRefs/name
  - kind: GRPCRoute
    group: gateway.networking.k8s.io
    path: spec/rules/filters/requestMirror/backendRef/name
  - kind: GRPCRoute
    group: gateway.networking.k8s.io
    path: spec/rules/backendRefs/filters/requestMirror/backendRef/name
  - kind: TCPRoute
    group: gateway.networking.k8s.io
    path: spec/rules/backendRefs/name
  - kind: TLSRoute
    group: gateway.networking.k8s.io
    path: spec/rules/backendRefs/name
  # Nor any of Traefik.
  - kind: IngressRoute
    group: traefik.io
    path: spec/routes/services/name
  - kind: TraefikService
    group: traefik.io
    path: spec/weighted/services/name
  - kind: TraefikService
    group: traefik.io
    path: spec/mirroring/name
  - kind: TraefikService
    group: traefik.io
    path: spec/mirroring/mirrors/name
