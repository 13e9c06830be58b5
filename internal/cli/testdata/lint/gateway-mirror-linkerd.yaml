# Linkerd ignores every version of a route that has a mirror, so weight 60 would never be served.
# finds: error [gateway-mirror-unsupported]
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: web}
spec:
  replicas: 5
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
      - {name: web, image: argoproj/rollouts-demo:blue, ports: [{containerPort: 8080}]}
  strategy:
    canary:
      stableService: web-stable
      canaryService: web-canary
      trafficRouting:
        managedRoutes: [{name: shadow}]
        plugins:
          lanekeeper/router:
            gatewayAPI: {httpRoute: web}
      steps:
      - setWeight: 20
      - setMirrorRoute: {name: shadow, percentage: 100, match: [{method: {exact: GET}}]}
      - setWeight: 60
      - pause: {}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: web}
spec:
  parentRefs: [{group: core, kind: Service, name: web, port: 80}]
  rules:
  - matches: [{path: {type: PathPrefix, value: /}}]
    backendRefs:
    - {name: web-stable, port: 80, weight: 100}
    - {name: web-canary, port: 80, weight: 0}
status:
  parents:
  - parentRef: {group: core, kind: Service, name: web, port: 80}
    controllerName: linkerd.io/policy-controller
    conditions: []
---
apiVersion: v1
kind: Service
metadata: {name: web-stable}
spec: {selector: {app: web}, ports: [{name: http, port: 80, targetPort: 8080}]}
---
apiVersion: v1
kind: Service
metadata: {name: web-canary}
spec: {selector: {app: web}, ports: [{name: http, port: 80, targetPort: 8080}]}
