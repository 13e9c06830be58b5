# The AWS Load Balancer Controller reads a GRPCRoute's header value as a glob, whatever its type.
# plans: "value":"qa-*"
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
            gatewayAPI: {grpcRoute: web}
      steps:
      - setWeight: 20
      - setHeaderRoute:
          name: beta
          match:
          - {headerName: x-user, headerValue: {prefix: qa-}}
      - pause: {}
---
apiVersion: gateway.networking.k8s.io/v1
kind: GRPCRoute
metadata: {name: web}
spec:
  parentRefs: [{name: public}]
  rules:
  - matches: [{method: {service: shop.Cart}}]
    backendRefs:
    - {name: web-stable, port: 80, weight: 100}
    - {name: web-canary, port: 80, weight: 0}
status:
  parents:
  - parentRef: {name: public}
    controllerName: gateway.k8s.aws/alb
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
