# Istio splits TLS and TCP connections. These routes have no names, so the Rollout picks them by port and SNI host.
# With tlsRoutes or tcpRoutes left out, it picks each route that holds both Services. Here port 9001 stays on stable.
apiVersion: v1
kind: Service
metadata:
  name: web-stable
spec:
  selector:
    app: web
  ports:
  - name: tls
    port: 443
    targetPort: 8443
  - name: tcp
    port: 9000
    targetPort: 9000
  - name: tcp-admin
    port: 9001
    targetPort: 9001
---
apiVersion: v1
kind: Service
metadata:
  name: web-canary
spec:
  selector:
    app: web
  ports:
  - name: tls
    port: 443
    targetPort: 8443
  - name: tcp
    port: 9000
    targetPort: 9000
  - name: tcp-admin
    port: 9001
    targetPort: 9001
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata:
  name: mesh
spec:
  hosts:
  - mesh.example.com
  tls:
  - match:
    - port: 443
      sniHosts: [mesh.example.com]
    route:
    - destination:
        host: web-stable
        port:
          number: 443
      weight: 100
    - destination:
        host: web-canary
        port:
          number: 443
      weight: 0
  tcp:
  - match:
    - port: 9000
    route:
    - destination:
        host: web-stable
        port:
          number: 9000
      weight: 100
    - destination:
        host: web-canary
        port:
          number: 9000
      weight: 0
  - match:
    - port: 9001
    route:
    - destination:
        host: web-stable
        port:
          number: 9001
      weight: 100
    - destination:
        host: web-canary
        port:
          number: 9001
      weight: 0
---
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata:
  name: web
spec:
  replicas: 5
  selector:
    matchLabels:
      app: web
  template:
    metadata:
      labels:
        app: web
    spec:
      containers:
      - name: web
        image: argoproj/rollouts-demo:blue
        ports:
        - containerPort: 8443
        - containerPort: 9000
        - containerPort: 9001
  strategy:
    canary:
      stableService: web-stable
      canaryService: web-canary
      trafficRouting:
        plugins:
          lanekeeper/router:
            istio:
              virtualService:
                name: mesh
                tlsRoutes:
                - port: 443
                  sniHosts: [mesh.example.com]
                tcpRoutes:
                - port: 9000
      steps:
      - setWeight: 20
      - pause: {}
      - setWeight: 60
      - pause: {}
