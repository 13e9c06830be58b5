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
