# Two Rollouts on the same objects, for the property tests.
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: web}
spec:
  strategy:
    canary:
      stableService: web-stable
      canaryService: web-canary
      trafficRouting:
        managedRoutes: [{name: beta}, {name: staff}]
        plugins:
          lanekeeper/router:
            alb: {ingress: alb, actions: [web, both]}
            istio:
              virtualService: {name: mesh}
              destinationRule: {name: web, stableSubsetName: stable, canarySubsetName: canary}
            nginx: {stableIngress: nginx}
---
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: cart}
spec:
  strategy:
    canary:
      stableService: cart-stable
      canaryService: cart-canary
      trafficRouting:
        managedRoutes: [{name: beta}, {name: staff}]
        plugins:
          lanekeeper/router:
            alb: {ingress: alb, actions: [cart, both]}
            istio:
              virtualService: {name: mesh}
              destinationRule: {name: cart, stableSubsetName: stable, canarySubsetName: canary}
            nginx: {stableIngress: nginx}
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: {name: web}
spec:
  host: web
  subsets:
  - {name: stable, labels: {app: web}}
  - {name: canary}
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: {name: cart}
spec:
  host: cart
  subsets:
  - {name: stable, labels: {app: cart}}
  - {name: canary}
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: {name: mesh}
spec:
  hosts: [web.example.com]
  http:
  - name: web
    match: [{uri: {prefix: /api}}, {uri: {exact: /}}]
    rewrite: {uri: /}
    mirror: {host: audit}
    route: [{destination: {host: web, subset: stable}, weight: 100}, {destination: {host: web, subset: canary}}]
  - match: [{uri: {prefix: /cart}}]
    route:
    - {destination: {host: legacy}, weight: 20}
    - {destination: {host: cart, subset: stable}, weight: 80}
    - {destination: {host: cart, subset: canary}, weight: 0}
  - name: both
    route:
    - {destination: {host: web-stable}, weight: 300}
    - {destination: {host: web-canary}}
    - {destination: {host: cart-stable}, weight: 700}
    - {destination: {host: cart-canary}}
  tcp:
  - route: [{destination: {host: web-stable}, weight: 100}, {destination: {host: web-canary}}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: alb
  annotations:
    alb.ingress.kubernetes.io/actions.web: '{ "Type": "forward", "Note": 1.0, "ForwardConfig": {"TargetGroups": [ {"Weight": 100, "ServiceName": "web-stable", "ServicePort": 80} ]}}'
    alb.ingress.kubernetes.io/actions.cart: '{"type":"forward","forwardConfig":{"targetGroups":[{"serviceName":"cart-canary","servicePort":80,"weight":0},{"serviceName":"legacy","servicePort":80,"weight":20},{"serviceName":"cart-stable","servicePort":80,"weight":80}]}}'
    alb.ingress.kubernetes.io/actions.both: '{"type":"forward","forwardConfig":{"targetGroups":[{"serviceName":"web-stable","servicePort":80,"weight":500},{"serviceName":"cart-stable","servicePort":80,"weight":500}]}}'
spec:
  defaultBackend: {service: {name: web, port: {name: use-annotation}}}
  rules:
  - http:
      paths:
      - {path: /cart, pathType: Prefix, backend: {service: {name: cart, port: {name: use-annotation}}}}
      - {path: /both, pathType: Exact, backend: {service: {name: both, port: {name: use-annotation}}}}
  - http:
      paths:
      - {path: /, pathType: Prefix, backend: {service: {name: web, port: {name: use-annotation}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: nginx
spec:
  rules:
  - http:
      paths:
      - {path: /cart, pathType: Prefix, backend: {service: {name: cart-stable, port: {number: 80}}}}
      - {path: /, pathType: Prefix, backend: {service: {name: web-stable, port: {number: 80}}}}
