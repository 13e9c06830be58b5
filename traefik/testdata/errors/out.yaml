# error: Rollout shop/mirror: setMirrorRoute beta is not supported by any configured router (on traefik, a mirror has no match, so it would copy writes too, and it fails stable's requests while the canary has no endpoint); change or remove the step, or abort the update
# error: Rollout shop/header: setHeaderRoute beta is not supported by any configured router (on traefik, a TraefikService cannot match requests, and the block has no ingressRoute); change or remove the step, or abort the update
# error: Rollout shop/sticky: with sessionAffinity, Traefik's cookie would keep visitors on stable from weight 20 to 60, so the second would not be served; use one weight below the full one, or route through an HTTPRoute
# error: TraefikService shop/other: weighted has no service for Service shop/other-stable; list the stable Service there, and no other of the Rollout's
# error: IngressRoute shop/other: no route leads to TraefikService shop/other; list it under a route's services with kind: TraefikService, or name another IngressRoute
apiVersion: traefik.io/v1alpha1
kind: TraefikService
metadata:
  annotations:
    rollouts.argoproj.io/lanekeeper: '{"version":1,"object":"shop/header","rollouts":[{"namespace":"shop","name":"header","uid":"uid","written":"2026-01-02T03:04:05Z","fields":{"spec":{"weighted":{"services":{"header-canary":true,"header-stable":{"weight":[100]}}}}},"claims":["header-canary","header-stable"]}]}'
  name: header
  namespace: shop
spec:
  weighted:
    services:
    - name: header-stable
      port: 80
      weight: 80
    - name: header-canary
      port: 80
      weight: 20
---
apiVersion: traefik.io/v1alpha1
kind: TraefikService
metadata:
  annotations:
    rollouts.argoproj.io/lanekeeper: '{"version":1,"object":"shop/mirror","rollouts":[{"namespace":"shop","name":"mirror","uid":"uid","fields":{"spec":{"weighted":{"services":{"mirror-canary":true}}}},"claims":["mirror-canary","mirror-stable"],"idle":[{"path":["spec","weighted","services"],"item":{"name":"mirror-canary","port":80,"weight":0}}]}]}'
  name: mirror
  namespace: shop
spec:
  weighted:
    services:
    - name: mirror-stable
      port: 80
      weight: 100
