apiVersion: traefik.io/v1alpha1
kind: TraefikService
metadata:
  annotations:
    rollouts.argoproj.io/lanekeeper: '{"version":1,"object":"shop/web","rollouts":[{"namespace":"shop","name":"web","uid":"uid","written":"2026-01-02T03:04:05Z","fields":{"spec":{"weighted":{"services":{"web-canary":true,"web-stable":{"weight":[100]}}}}},"routes":{"spec":{"weighted":{"sticky":[{"cookie":{"name":"own"}}]}}},"steps":["sessionAffinity"],"claims":["web-canary","web-stable"],"affinity":{"cookie":"lane=;
      Path=/","revision":"new","weights":[20]}}]}'
  name: web
  namespace: shop
spec:
  weighted:
    services:
    - name: web-stable
      port: 80
      weight: 80
    - name: web-canary
      port: 80
      weight: 20
    sticky:
      cookie:
        httpOnly: true
        maxAge: 3600
        name: lane-new
        path: /
        sameSite: lax
        secure: false
