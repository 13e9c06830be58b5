apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  annotations:
    rollouts.argoproj.io/lanekeeper: '{"version":1,"object":"shop/web","rollouts":[{"namespace":"shop","name":"web","uid":"uid","written":"2026-01-02T03:04:05Z","fields":{"metadata":{"labels":{"example.com/update":true}},"spec":{"rules":{"@97294f05c3":{"backendRefs":{"web-canary":{"weight":[0]},"web-stable":{"weight":[100]}}}}}},"claims":["web-canary","web-stable"]}]}'
  labels:
    app: web
    example.com/update: running
  name: web
  namespace: shop
spec:
  hostnames:
  - shop.example.com
  parentRefs:
  - name: public
  rules:
  - backendRefs:
    - name: web-stable
      port: 80
      weight: 80
    - name: web-canary
      port: 80
      weight: 20
