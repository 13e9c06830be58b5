apiVersion: networking.istio.io/v1
kind: VirtualService
metadata:
  annotations:
    rollouts.argoproj.io/lanekeeper: '{"version":1,"object":"shop/web","rollouts":[{"namespace":"shop","name":"web","uid":"uid","written":"2026-01-02T03:04:05Z","fields":{"spec":{"http":{"@aa7b96bd57":{"route":{"web-canary.shop.svc.corp.internal":{"weight":[0]},"web-stable.shop.svc.cluster.local":{"weight":[100]}}},"@d2d73c9858":{"route":{"web-canary.shop.svc":{"weight":true},"web-stable.shop":{"weight":[100]}}}}}},"claims":["web-canary.shop.svc","web-canary.shop.svc.corp.internal","web-stable.shop","web-stable.shop.svc.cluster.local"]}]}'
  name: web
  namespace: shop
spec:
  hosts:
  - web.example.com
  http:
  - match:
    - uri:
        prefix: /a
    route:
    - destination:
        host: web-stable.shop
      weight: 70
    - destination:
        host: web-canary.shop.svc
      weight: 30
  - match:
    - uri:
        prefix: /b
    route:
    - destination:
        host: web-stable.shop.svc.cluster.local
      weight: 70
    - destination:
        host: web-canary.shop.svc.corp.internal
      weight: 30
  - name: theirs
    route:
    - destination:
        host: web-stable.other.svc.cluster.local
      weight: 100
    - destination:
        host: web-canary.other.svc.cluster.local
      weight: 0
