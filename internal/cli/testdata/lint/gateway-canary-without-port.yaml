# The canary's Service has two ports and its backendRef names none.
# finds: warning [gateway-backend-port]
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: web, namespace: shop}
spec:
  selector: {matchLabels: {app: web}}
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: web}]}}
  strategy:
    canary:
      stableService: web-stable
      canaryService: web-canary
      trafficRouting:
        managedRoutes: [{name: beta}]
        plugins: {lanekeeper/router: {gatewayAPI: {httpRoutes: [{name: web, useHeaderRoutes: true}]}}}
      steps: [{setWeight: 20}]
---
{apiVersion: v1, kind: Service, metadata: {name: web-stable, namespace: shop}, spec: {ports: [{port: 80}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: web-canary, namespace: shop}, spec: {ports: [{port: 80}, {port: 9090}]}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: web
  namespace: shop
spec:
  parentRefs: [{name: public, sectionName: https}]
  rules:
  - backendRefs: [{name: web-stable, port: 80}, {name: web-canary, weight: 0}]
