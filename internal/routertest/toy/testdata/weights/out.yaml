apiVersion: toy.example.com/v1
kind: Split
metadata:
  annotations:
    rollouts.argoproj.io/lanekeeper: '{"version":1,"object":"shop/web","rollouts":[{"namespace":"shop","name":"web","uid":"uid","written":"2026-01-02T03:04:05Z","fields":{"spec":{"rules":{"main":{"backends":{"web-canary":{"weight":[0]},"web-stable":{"weight":[80]}}}}}},"claims":["web-canary","web-stable"],"sums":{"main":{"ours":80,"others":20}}}]}'
  name: web
  namespace: shop
spec:
  rules:
  - backends:
    - service: legacy
      weight: 20
    - service: web-stable
      weight: 40
    - service: web-canary
      weight: 40
    name: main
