apiVersion: traefik.io/v1alpha1
kind: TraefikService
metadata:
  annotations:
    rollouts.argoproj.io/lanekeeper: '{"version":1,"object":"shop/web","rollouts":[{"namespace":"shop","name":"web","uid":"uid","written":"2026-01-02T03:04:05Z","fields":{"spec":{"weighted":{"services":{"baseline":true,"web-canary":true,"web-stable":{"weight":[100]}}}}},"claims":["web-canary","web-stable"],"idle":[{"path":["spec","weighted","services"],"before":"baseline","item":{"name":"web-canary","port":80,"weight":0}}]}]}'
  name: web
  namespace: shop
spec:
  weighted:
    services:
    - name: web-stable
      port: 80
      weight: 90
    - name: baseline
      port: 80
      weight: 10
