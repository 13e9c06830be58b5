# error: HTTPRoute shop/port: rule 1 names port 8080 of Service shop/port-canary, which has 80; give the Service's own port, not the container's [gateway-backend-port]
# warning: Service shop/h2c-canary: its port 80 has appProtocol "", and that of Service shop/h2c-stable has "kubernetes.io/h2c"; give both the same, or the Gateway speaks another protocol to its pods [gateway-app-protocol]
# error: HTTPRoute shop/shadowed: rule 1 gets no request, as rule 1 of HTTPRoute shop/old takes them all; remove that rule, or list stable and canary there [gateway-shadowed-rule]
# warning: HTTPRoute shop/sticky: rule 1 has sessionPersistence, which can keep a client on its backend whatever the weights; remove it, or expect such clients to stay on the canary until its pods are gone [gateway-session-persistence]
# error: HTTPRoute shop/orphan: it has no parentRefs, so no Gateway serves it; add one [gateway-no-parent]
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  annotations:
    rollouts.argoproj.io/lanekeeper: '{"version":1,"object":"shop/h2c","rollouts":[{"namespace":"shop","name":"h2c","uid":"uid","written":"2026-01-02T03:04:05Z","fields":{"metadata":{"labels":{"rollouts.argoproj.io/gatewayapi-canary":true}},"spec":{"rules":{"@97294f05c3":{"backendRefs":{"h2c-canary":{"weight":[0]},"h2c-stable":{"weight":[100]}}}}}},"claims":["h2c-canary","h2c-stable"]}]}'
  labels:
    rollouts.argoproj.io/gatewayapi-canary: in-progress
  name: h2c
  namespace: shop
spec:
  hostnames:
  - h2c.example.com
  parentRefs:
  - name: public
  rules:
  - backendRefs:
    - name: h2c-stable
      port: 80
      weight: 80
    - name: h2c-canary
      port: 80
      weight: 20
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  annotations:
    rollouts.argoproj.io/lanekeeper: '{"version":1,"object":"shop/sticky","rollouts":[{"namespace":"shop","name":"sticky","uid":"uid","written":"2026-01-02T03:04:05Z","fields":{"metadata":{"labels":{"rollouts.argoproj.io/gatewayapi-canary":true}},"spec":{"rules":{"@97294f05c3":{"backendRefs":{"sticky-canary":{"weight":[0]},"sticky-stable":{"weight":[100]}}}}}},"claims":["sticky-canary","sticky-stable"]}]}'
  labels:
    rollouts.argoproj.io/gatewayapi-canary: in-progress
  name: sticky
  namespace: shop
spec:
  hostnames:
  - sticky.example.com
  parentRefs:
  - name: public
  rules:
  - backendRefs:
    - name: sticky-stable
      port: 80
      weight: 80
    - name: sticky-canary
      port: 80
      weight: 20
    sessionPersistence:
      sessionName: lane
