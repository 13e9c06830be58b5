# Kong's traditional routers rank headers above the length of a path, so the copy of / takes requests for /admin.
# finds: error [gateway-sibling-rule]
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
        managedRoutes: [{name: beta}]
        plugins:
          lanekeeper/router:
            gatewayAPI: {httpRoute: web}
      steps:
      - setWeight: 20
      - setHeaderRoute:
          name: beta
          match:
          - {headerName: x-lane, headerValue: {exact: beta}}
      - pause: {}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: web}
spec:
  parentRefs: [{name: public}]
  rules:
  - matches: [{path: {type: PathPrefix, value: /}}]
    backendRefs:
    - {name: web-stable, port: 80, weight: 100}
    - {name: web-canary, port: 80, weight: 0}
  - matches: [{path: {type: PathPrefix, value: /admin}}]
    backendRefs: [{name: other, port: 80}]
status:
  parents:
  - parentRef: {name: public}
    controllerName: konghq.com/kic-gateway-controller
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
