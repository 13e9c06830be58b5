# Every spelling of our hosts is weighted. The same names in another namespace are not ours.
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: web}
spec:
  strategy:
    canary:
      stableService: web-stable
      canaryService: web-canary
      trafficRouting:
        plugins:
          lanekeeper/router:
            ignoreChecks: [istio-short-host]
            istio: {virtualService: {name: web.shop.svc.cluster.local}}
      steps:
      - setWeight: 30
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: {name: web}
spec:
  hosts: [web.example.com]
  http:
  - match: [{uri: {prefix: /a}}]
    route: [{destination: {host: web-stable.shop}, weight: 100}, {destination: {host: web-canary.shop.svc}}]
  - match: [{uri: {prefix: /b}}]
    route: [{destination: {host: web-stable.shop.svc.cluster.local}}, {destination: {host: web-canary.shop.svc.corp.internal}, weight: 1}]
  - name: theirs
    route:
    - {destination: {host: web-stable.other.svc.cluster.local}, weight: 100}
    - {destination: {host: web-canary.other.svc.cluster.local}, weight: 0}
