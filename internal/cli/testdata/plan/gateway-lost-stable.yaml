# The canary keeps its weight in a rule that has lost stable, whose requests would otherwise all fail.
# flags: --step 1
# says: rule "api" has no backendRef for Service shop/web-stable
# never says: 20 -> 0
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
      steps: [{setWeight: 20}, {pause: {}}]
status: {stableRS: aaa, currentPodHash: bbb, currentStepIndex: 1}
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
  annotations:
    rollouts.argoproj.io/lanekeeper: >-
      {"version": 1, "object": "shop/web", "rollouts": [{"namespace": "shop", "name": "web", "fields": {"spec": {"rules":
      {"api": {"backendRefs": {"web-stable": {"weight": [100]}, "web-canary": {"weight": [0]}}}}}}}]}
spec:
  parentRefs: [{name: public, sectionName: https}]
  rules:
  - name: api
    matches: [{path: {value: /api}}]
    backendRefs: [{name: web-canary, port: 80, weight: 20}, {name: legacy, port: 80, weight: 0}]
  - backendRefs: [{name: web-stable, port: 80, weight: 80}, {name: web-canary, port: 80, weight: 20}]
