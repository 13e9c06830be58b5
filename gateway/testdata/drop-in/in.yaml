# The Gateway API plugin's block, label and rules in the middle of an update. Its rules are named on one route, and
# unnamed on the other, as before its v0.13. The team's preview rule stays.
# cleanup differs: what that plugin left is gone.
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: web}
spec:
  strategy:
    canary:
      stableService: web-stable
      canaryService: web-canary
      trafficRouting:
        managedRoutes: [{name: beta}]
        plugins:
          argoproj-labs/gatewayAPI:
            httpRoute: web
            httpRoutes: [{name: old, useHeaderRoutes: true}]
      steps:
      - setWeight: 20
      - setHeaderRoute:
          name: beta
          match:
          - {headerName: x-user, headerValue: {prefix: beta}}
status: {currentStepIndex: 1}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: web, labels: {rollouts.argoproj.io/gatewayapi-canary: in-progress}}
spec:
  parentRefs: [{name: public}]
  hostnames: [shop.example.com]
  rules:
  - matches: [{path: {type: PathPrefix, value: /a}}]
    backendRefs:
    - {name: web-stable, port: 80, weight: 80}
    - {name: web-canary, port: 80, weight: 20}
  - matches: [{path: {type: PathPrefix, value: /b}}]
    backendRefs:
    - {name: web-stable, port: 80, weight: 80}
    - {name: web-canary, port: 80, weight: 20}
  - name: beta
    matches:
    - path: {type: PathPrefix, value: /a}
      headers: [{name: x-user, type: RegularExpression, value: beta.*}]
    backendRefs: [{group: "", kind: Service, name: web-canary, port: 80, weight: 1}]
  - name: beta-1
    matches:
    - path: {type: PathPrefix, value: /b}
      headers: [{name: x-user, type: RegularExpression, value: beta.*}]
    backendRefs: [{group: "", kind: Service, name: web-canary, port: 80, weight: 1}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: old, labels: {rollouts.argoproj.io/gatewayapi-canary: in-progress}}
spec:
  parentRefs: [{name: public}]
  hostnames: [old.example.com]
  rules:
  - matches: [{path: {type: PathPrefix, value: /a}}]
    backendRefs:
    - {name: web-stable, port: 80, weight: 80}
    - {name: web-canary, port: 80, weight: 20}
  - matches:
    - path: {type: PathPrefix, value: /a}
      headers: [{name: x-user, type: RegularExpression, value: preview.*}]
    backendRefs: [{group: "", kind: Service, name: web-canary, port: 80, weight: 1}]
  - matches:
    - path: {type: PathPrefix, value: /a}
      headers: [{name: x-user, type: RegularExpression, value: beta.*}]
    backendRefs: [{group: "", kind: Service, name: web-canary, port: 80, weight: 1}]
