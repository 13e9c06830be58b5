# The login covers the rule main, and would not cover its copy.
# refused
# says: SecurityPolicy default/login is attached to a rule by sectionName, and would miss requests once setHeaderRoute beta copies rule "main"
# says: [gateway-rule-policy]
apiVersion: gateway.envoyproxy.io/v1alpha1
kind: SecurityPolicy
metadata: {name: login}
spec:
  targetRefs: [{group: gateway.networking.k8s.io, kind: HTTPRoute, name: web, sectionName: main}]
  basicAuth: {users: {name: staff}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: web}
spec:
  parentRefs: [{name: public}]
  rules:
  - name: main
    backendRefs: [{name: stable, port: 80, weight: 100}, {name: canary, port: 80, weight: 0}]
---
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: web}
spec:
  strategy:
    canary:
      stableService: stable
      canaryService: canary
      trafficRouting:
        managedRoutes: [{name: beta}]
        plugins:
          lanekeeper/router:
            gatewayAPI: {httpRoute: web}
      steps:
      - setWeight: 20
      - setHeaderRoute: {name: beta, match: [{headerName: x-user, headerValue: {exact: beta}}]}
