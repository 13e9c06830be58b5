apiVersion: traefik.io/v1alpha1
kind: TraefikService
metadata:
  annotations:
    rollouts.argoproj.io/lanekeeper: '{"version":1,"object":"shop/shared","rollouts":[{"namespace":"shop","name":"web","uid":"uid","written":"2026-01-02T03:04:05Z","fields":{"spec":{"weighted":{"services":{"web-canary":true,"web-stable":{"weight":[8000]}}}}},"claims":["web-canary","web-stable"],"sums":{"weighted":{"ours":8000,"others":2000}}}]}'
  name: shared
  namespace: shop
spec:
  weighted:
    services:
    - name: legacy
      port: 80
      weight: 2000
    - name: web-stable
      port: 80
      weight: 7960
    - name: web-canary
      port: 80
      weight: 40
---
apiVersion: traefik.io/v1alpha1
kind: TraefikService
metadata:
  annotations:
    rollouts.argoproj.io/lanekeeper: '{"version":1,"object":"shop/web","rollouts":[{"namespace":"shop","name":"web","uid":"uid","written":"2026-01-02T03:04:05Z","fields":{"spec":{"weighted":{"services":{"web-canary":true,"web-stable":{"weight":[100]}}}}},"claims":["web-canary","web-stable"]}]}'
  name: web
  namespace: shop
spec:
  weighted:
    services:
    - name: web-stable
      port: http
      scheme: h2c
      weight: 995
    - name: web-canary
      port: http
      scheme: h2c
      weight: 5
