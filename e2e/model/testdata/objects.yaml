# What the user keeps in Git. Each Rollout has a route of its own and shares one with the other.
# No controller serves these Ingress classes, so every write comes from the test or the engine.
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: {name: subsets, annotations: {team: shop}}
spec:
  host: web
  subsets:
  - {name: stable, labels: {app: web}}
  - {name: debug, labels: {debug: "true"}}
  - {name: canary, labels: {app: web}}
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: {name: mesh, annotations: {team: shop}}
spec:
  hosts: [shop.example.com]
  http:
  - name: web
    match: [{uri: {prefix: /web}}]
    mirror: {host: audit}
    route:
    - {destination: {host: web, subset: stable}, weight: 100, headers: {request: {set: {lane: stable}}}}
    - {destination: {host: web, subset: canary}, weight: 0}
  - name: cart
    match: [{uri: {prefix: /cart}}]
    retries: {attempts: 3}
    route:
    - {destination: {host: legacy}, weight: 20}
    - {destination: {host: cart-stable}, weight: 80}
    - {destination: {host: cart-canary}, weight: 0}
  - name: both
    route:
    - {destination: {host: web, subset: stable}, weight: 300}
    - {destination: {host: web, subset: canary}, weight: 0}
    - {destination: {host: cart-stable}, weight: 700}
    - {destination: {host: cart-canary}, weight: 0}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: alb
  annotations:
    alb.ingress.kubernetes.io/actions.web: >-
      {"type": "forward", "future": [1, 2], "forwardConfig": {"targetGroups": [
      {"serviceName": "web-stable", "servicePort": "80", "weight": 100},
      {"serviceName": "web-canary", "servicePort": "80", "weight": 0}]}}
    alb.ingress.kubernetes.io/actions.cart: >-
      {"type": "forward", "forwardConfig": {"targetGroups": [
      {"serviceName": "cart-canary", "servicePort": "80", "weight": 0},
      {"serviceName": "legacy", "servicePort": "80", "weight": 20},
      {"serviceName": "cart-stable", "servicePort": "80", "weight": 80}]}}
    alb.ingress.kubernetes.io/actions.both: >-
      {"type": "forward", "forwardConfig": {"targetGroups": [
      {"serviceName": "web-stable", "servicePort": "80", "weight": 400},
      {"serviceName": "web-canary", "servicePort": "80", "weight": 0},
      {"serviceName": "cart-stable", "servicePort": "80", "weight": 500},
      {"serviceName": "cart-canary", "servicePort": "80", "weight": 0}]}}
spec:
  ingressClassName: model-alb
  rules:
  - host: shop.example.com
    http:
      paths:
      - {path: /web, pathType: Prefix, backend: {service: {name: web, port: {name: use-annotation}}}}
      - {path: /cart, pathType: Prefix, backend: {service: {name: cart, port: {name: use-annotation}}}}
      - {path: /, pathType: Prefix, backend: {service: {name: both, port: {name: use-annotation}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: nginx, annotations: {team: shop}}
spec:
  ingressClassName: model-nginx
  rules:
  - host: office.example.com
    http:
      paths:
      - {path: /web, pathType: Prefix, backend: {service: {name: web-stable, port: {number: 80}}}}
      - {path: /cart, pathType: Prefix, backend: {service: {name: cart-stable, port: {number: 80}}}}
