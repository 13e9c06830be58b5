# Selected routes get weights. A route with other labels stays as it is.
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: web}
spec:
  strategy:
    canary:
      stableService: web-stable
      canaryService: web-canary
      trafficRouting:
        plugins:
          lanekeeper/router:
            gatewayAPI:
              httpRouteSelector:
                matchLabels: {app: web}
                matchExpressions: [{key: tier, operator: NotIn, values: [test]}]
              inProgressLabelKey: example.com/update
              inProgressLabelValue: running
      steps:
      - setWeight: 20
      - pause: {}
status: {currentStepIndex: 1}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: web, labels: {app: web}}
spec:
  parentRefs: [{name: public}]
  hostnames: [shop.example.com]
  rules:
  - backendRefs:
    - {name: web-stable, port: 80, weight: 100}
    - {name: web-canary, port: 80, weight: 0}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: test, labels: {app: web, tier: test}}
spec:
  parentRefs: [{name: public}]
  hostnames: [test.example.com]
  rules:
  - backendRefs:
    - {name: web-stable, port: 80, weight: 100}
    - {name: web-canary, port: 80, weight: 0}
