apiVersion: traefik.io/v1alpha1
kind: IngressRoute
metadata:
  annotations:
    rollouts.argoproj.io/lanekeeper: '{"version":1,"object":"shop/web","rollouts":[{"namespace":"shop","name":"web","uid":"uid","written":"2026-01-02T03:04:05Z","fields":{"spec":{"routes":{"Host(`a.test`)":{"services":{"web-canary":true,"web-stable":{"weight":[100]}}}}}},"routes":{"spec":{"routes":{"(Host(`a.test`))
      && (Headers(\"x-user\", \"a`b\\\"c\") || HeadersRegexp(\"x-user\", \"^qa\\\\.\"))
      && (HeadersRegexp(\"x-region\", \"^(?:eu|us)$\"))":true}}},"steps":["beta"],"claims":["web-canary","web-stable"]}]}'
  name: web
  namespace: shop
spec:
  routes:
  - match: Host(`a.test`)
    priority: 50
    services:
    - name: web-stable
      port: 80
      weight: 80
    - name: web-canary
      port: 80
      weight: 20
    syntax: v2
  - match: Host(`preview.test`)
    services:
    - name: web-canary
      port: 80
  - match: (Host(`a.test`)) && (Headers("x-user", "a`b\"c") || HeadersRegexp("x-user",
      "^qa\\.")) && (HeadersRegexp("x-region", "^(?:eu|us)$"))
    priority: 51
    services:
    - name: web-canary
      port: 80
    syntax: v2
