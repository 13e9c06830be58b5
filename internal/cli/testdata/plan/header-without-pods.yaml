# No step gives the canary a pod, so the header route never exists.
# refused
# says: [route-without-pods]
# never says: + spec.http
apiVersion: v1
kind: Service
metadata: {name: stable}
spec:
  ports:
  - {name: p80, port: 80}
---
apiVersion: v1
kind: Service
metadata: {name: canary}
spec:
  ports:
  - {name: p80, port: 80}
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: {name: web}
spec:
  hosts: [web.example.com]
  http:
  - name: main
    route:
    - destination: {host: stable}
      weight: 100
    - destination: {host: canary}
      weight: 0
---
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: web}
spec:
  replicas: 4
  strategy:
    canary:
      stableService: stable
      canaryService: canary
      trafficRouting:
        plugins:
          lanekeeper/router:
            istio:
              virtualService:
                name: web
                routes: [main]
        managedRoutes:
        - {name: beta}
      steps:
      - setHeaderRoute:
          name: beta
          match:
          - headerName: x
            headerValue: {exact: '1'}
      - pause: {}
