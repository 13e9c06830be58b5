# At weight 90 a cookie's pattern has size 102 in RE2, and Cilium leaves Envoy's limit at 100.
# finds: error [cannot-route]
# says: regex program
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
        plugins:
          lanekeeper/router:
            gatewayAPI: {httpRoute: web}
            sessionAffinity: {cookieName: __Host-storefront-canary, secure: true}
      steps:
      - setWeight: 10
      - pause: {}
      - setWeight: 20
      - pause: {}
      - setWeight: 30
      - pause: {}
      - setWeight: 40
      - pause: {}
      - setWeight: 50
      - pause: {}
      - setWeight: 60
      - pause: {}
      - setWeight: 70
      - pause: {}
      - setWeight: 80
      - pause: {}
      - setWeight: 90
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
status:
  parents:
  - parentRef: {name: public}
    controllerName: io.cilium/gateway-controller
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
