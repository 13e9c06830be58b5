# The backendRef in another namespace only shares a name with the experiment's Service, and keeps its weight.
# says: web-stable 56, web-canary 14, web-baseline 30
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
      steps: [{experiment: {templates: [{name: baseline, specRef: stable, weight: 10}]}}, {setWeight: 20}]
---
{apiVersion: v1, kind: Service, metadata: {name: web-stable, namespace: shop}, spec: {ports: [{port: 80}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: web-canary, namespace: shop}, spec: {ports: [{port: 80}]}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: web
  namespace: shop
spec:
  parentRefs: [{name: public, sectionName: https}]
  rules:
  - backendRefs:
    - {name: web-stable, port: 80, weight: 70}
    - {name: web-canary, port: 80, weight: 0}
    - {name: web-baseline, namespace: other, port: 80, weight: 30}
