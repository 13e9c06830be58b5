apiVersion: traefik.io/v1alpha1
kind: IngressRoute
metadata:
  annotations:
    rollouts.argoproj.io/lanekeeper: '{"version":1,"object":"shop/web","rollouts":[{"namespace":"shop","name":"web","uid":"uid","written":"2026-01-02T03:04:05Z","routes":{"spec":{"routes":{"(Host(`a.test`)
      || Host(`b.test`)) && (Header(\"x-user\", \"a`b\\\"c\") || HeaderRegexp(\"x-user\",
      \"^qa\\\\.\")) && (HeaderRegexp(\"x-region\", \"^(?:eu|us)$\"))":true}}},"steps":["beta"]}]}'
  name: web
  namespace: shop
spec:
  routes:
  - match: Host(`a.test`) || Host(`b.test`)
    middlewares:
    - name: login
    services:
    - kind: TraefikService
      name: web
  - match: Host(`a.test`) && PathPrefix(`/api`)
    services:
    - name: api
      port: 80
  - match: (Host(`a.test`) || Host(`b.test`)) && (Header("x-user", "a`b\"c") || HeaderRegexp("x-user",
      "^qa\\.")) && (HeaderRegexp("x-region", "^(?:eu|us)$"))
    middlewares:
    - name: login
    priority: 33
    services:
    - name: web-canary
      port: 80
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
      port: 80
      weight: 80
    - name: web-canary
      port: 80
      weight: 20
