# Each of these Rollouts is refused.
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: absent}
spec:
  strategy:
    canary:
      stableService: absent-stable
      canaryService: absent-canary
      trafficRouting:
        plugins:
          lanekeeper/router:
            gatewayAPI:
              httpRoute: absent
      steps:
      - setWeight: 20
status: {currentStepIndex: 0}
---
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: unselected}
spec:
  strategy:
    canary:
      stableService: unselected-stable
      canaryService: unselected-canary
      trafficRouting:
        plugins:
          lanekeeper/router:
            gatewayAPI:
              httpRouteSelector: {matchLabels: {app: none}}
      steps:
      - setWeight: 20
status: {currentStepIndex: 0}
---
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: lonely}
spec:
  strategy:
    canary:
      stableService: lonely-stable
      canaryService: lonely-canary
      trafficRouting:
        plugins:
          lanekeeper/router:
            gatewayAPI:
              httpRoute: lonely
      steps:
      - setWeight: 20
status: {currentStepIndex: 0}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: lonely}
spec:
  parentRefs: [{name: public}]
  hostnames: [lonely.example.com]
  rules:
  - backendRefs: [{name: lonely-stable, port: 80}]
---
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: unnamed}
spec:
  strategy:
    canary:
      stableService: unnamed-stable
      canaryService: unnamed-canary
      trafficRouting:
        plugins:
          lanekeeper/router:
            gatewayAPI:
              httpRoute: unnamed
              httpRouteRuleName: main
      steps:
      - setWeight: 20
status: {currentStepIndex: 0}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: unnamed}
spec:
  parentRefs: [{name: public}]
  hostnames: [unnamed.example.com]
  rules:
  - backendRefs:
    - {name: unnamed-stable, port: 80, weight: 100}
    - {name: unnamed-canary, port: 80, weight: 0}
---
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: twice}
spec:
  strategy:
    canary:
      stableService: twice-stable
      canaryService: twice-canary
      trafficRouting:
        plugins:
          lanekeeper/router:
            gatewayAPI:
              httpRoute: twice
      steps:
      - setWeight: 20
status: {currentStepIndex: 0}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: twice}
spec:
  parentRefs: [{name: public}]
  hostnames: [twice.example.com]
  rules:
  - backendRefs:
    - {name: twice-stable, port: 80, weight: 100}
    - {name: twice-canary, port: 80, weight: 0}
    - {name: twice-canary, port: 81, weight: 0}
---
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: crowded}
spec:
  strategy:
    canary:
      stableService: crowded-stable
      canaryService: crowded-canary
      trafficRouting:
        plugins:
          lanekeeper/router:
            gatewayAPI:
              httpRoute: crowded
      steps:
      - setWeight: 20
status: {currentStepIndex: 0}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: crowded}
spec:
  parentRefs: [{name: public}]
  hostnames: [crowded.example.com]
  rules:
  - backendRefs: [{name: legacy, port: 80}, {name: crowded-stable, port: 80}, {name: crowded-canary, port: 80, weight: 0}]
---
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: full}
spec:
  strategy:
    canary:
      stableService: full-stable
      canaryService: full-canary
      trafficRouting:
        managedRoutes: [{name: beta}]
        plugins:
          lanekeeper/router:
            gatewayAPI:
              httpRoute: full
      steps:
      - setHeaderRoute:
          name: beta
          match:
          - {headerName: X-User, headerValue: {exact: beta}}
status: {currentStepIndex: 0}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: full}
spec:
  parentRefs: [{name: public}]
  hostnames: [full.example.com]
  rules:
  - matches: [{path: {type: PathPrefix, value: /0}}]
    backendRefs: [{name: full-stable, port: 80}, {name: full-canary, port: 80, weight: 0}]
  - matches: [{path: {type: PathPrefix, value: /1}}]
    backendRefs: [{name: full-stable, port: 80}, {name: full-canary, port: 80, weight: 0}]
  - matches: [{path: {type: PathPrefix, value: /2}}]
    backendRefs: [{name: full-stable, port: 80}, {name: full-canary, port: 80, weight: 0}]
  - matches: [{path: {type: PathPrefix, value: /3}}]
    backendRefs: [{name: full-stable, port: 80}, {name: full-canary, port: 80, weight: 0}]
  - matches: [{path: {type: PathPrefix, value: /4}}]
    backendRefs: [{name: full-stable, port: 80}, {name: full-canary, port: 80, weight: 0}]
  - matches: [{path: {type: PathPrefix, value: /5}}]
    backendRefs: [{name: full-stable, port: 80}, {name: full-canary, port: 80, weight: 0}]
  - matches: [{path: {type: PathPrefix, value: /6}}]
    backendRefs: [{name: full-stable, port: 80}, {name: full-canary, port: 80, weight: 0}]
  - matches: [{path: {type: PathPrefix, value: /7}}]
    backendRefs: [{name: full-stable, port: 80}, {name: full-canary, port: 80, weight: 0}]
  - matches: [{path: {type: PathPrefix, value: /8}}]
    backendRefs: [{name: full-stable, port: 80}, {name: full-canary, port: 80, weight: 0}]
---
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: regex}
spec:
  strategy:
    canary:
      stableService: regex-stable
      canaryService: regex-canary
      trafficRouting:
        managedRoutes: [{name: beta}]
        plugins:
          lanekeeper/router:
            gatewayAPI:
              httpRoute: regex
      steps:
      - setHeaderRoute:
          name: beta
          match:
          - {headerName: x-user, headerValue: {regex: "("}}
status: {currentStepIndex: 0}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: regex}
spec:
  parentRefs: [{name: public}]
  hostnames: [regex.example.com]
  rules:
  - backendRefs:
    - {name: regex-stable, port: 80, weight: 100}
    - {name: regex-canary, port: 80, weight: 0}
---
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: rewrite}
spec:
  strategy:
    canary:
      stableService: rewrite-stable
      canaryService: rewrite-canary
      trafficRouting:
        managedRoutes: [{name: beta}]
        plugins:
          lanekeeper/router:
            gatewayAPI:
              httpRoute: rewrite
      steps:
      - setMirrorRoute:
          name: beta
          match:
          - {path: {prefix: /api/orders}}
status: {currentStepIndex: 0}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: rewrite}
spec:
  parentRefs: [{name: public}]
  hostnames: [rewrite.example.com]
  rules:
  - matches: [{path: {type: PathPrefix, value: /api}}]
    filters: [{type: URLRewrite, urlRewrite: {path: {type: ReplacePrefixMatch, replacePrefixMatch: /}}}]
    backendRefs:
    - {name: rewrite-stable, port: 80, weight: 100}
    - {name: rewrite-canary, port: 80, weight: 0}
---
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: traefik}
spec:
  strategy:
    canary:
      stableService: traefik-stable
      canaryService: traefik-canary
      trafficRouting:
        managedRoutes: [{name: beta}]
        plugins:
          lanekeeper/router:
            gatewayAPI:
              httpRoute: traefik
      steps:
      - setMirrorRoute:
          name: beta
          match:
          - {path: {prefix: /}}
status: {currentStepIndex: 0}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: traefik}
spec:
  parentRefs: [{name: public}]
  hostnames: [traefik.example.com]
  rules:
  - backendRefs:
    - {name: traefik-stable, port: 80, weight: 100}
    - {name: traefik-canary, port: 80, weight: 0}
status:
  parents: [{parentRef: {name: public}, controllerName: traefik.io/gateway-controller}]
---
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: stream}
spec:
  strategy:
    canary:
      stableService: stream-stable
      canaryService: stream-canary
      trafficRouting:
        managedRoutes: [{name: beta}]
        plugins:
          lanekeeper/router:
            gatewayAPI:
              tcpRoute: stream
      steps:
      - setHeaderRoute:
          name: beta
          match:
          - {headerName: X-User, headerValue: {exact: beta}}
status: {currentStepIndex: 0}
---
apiVersion: gateway.networking.k8s.io/v1
kind: TCPRoute
metadata: {name: stream}
spec:
  parentRefs: [{name: public}]
  rules:
  - backendRefs:
    - {name: stream-stable, port: 80, weight: 100}
    - {name: stream-canary, port: 80, weight: 0}
---
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: unresolved}
spec:
  strategy:
    canary:
      stableService: unresolved-stable
      canaryService: unresolved-canary
      trafficRouting:
        plugins:
          lanekeeper/router:
            gatewayAPI:
              httpRoute: unresolved
      steps:
      - setWeight: 20
status: {currentStepIndex: 0}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: unresolved, generation: 2}
spec:
  parentRefs: [{name: public}]
  hostnames: [unresolved.example.com]
  rules:
  - backendRefs:
    - {name: unresolved-stable, port: 80, weight: 100}
    - {name: unresolved-canary, port: 80, weight: 0}
status:
  parents:
  - parentRef: {name: public}
    controllerName: example.com/gateway
    conditions:
    - {type: ResolvedRefs, status: "False", reason: BackendNotFound, message: no such port, observedGeneration: 2}
---
# A header step that no route takes would send its testers to stable.
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: listed}
spec:
  strategy:
    canary:
      stableService: listed-stable
      canaryService: listed-canary
      trafficRouting:
        managedRoutes: [{name: beta}]
        plugins: {lanekeeper/router: {gatewayAPI: {httpRoutes: [{name: listed}]}}}
      steps:
      - setHeaderRoute: {name: beta, match: [{headerName: X-User, headerValue: {exact: beta}}]}
status: {currentStepIndex: 0}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: listed}
spec:
  parentRefs: [{name: public}]
  hostnames: [listed.example.com]
  rules:
  - backendRefs:
    - {name: listed-stable, port: 80, weight: 100}
    - {name: listed-canary, port: 80, weight: 0}
