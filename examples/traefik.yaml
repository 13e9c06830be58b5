# A canary behind Traefik. Argo Rollouts' stock role is enough for these weights.
# The TraefikService lists only stable. Lanekeeper adds the canary while it has weight,
# because Traefik answers every request with 404 while a listed Service has no endpoint.
apiVersion: v1
kind: Service
metadata:
  name: web-stable
spec:
  selector:
    app: web
  ports:
  - name: http
    port: 80
    targetPort: 8080
---
apiVersion: v1
kind: Service
metadata:
  name: web-canary
spec:
  selector:
    app: web
  ports:
  - name: http
    port: 80
    targetPort: 8080
---
apiVersion: traefik.io/v1alpha1
kind: TraefikService
metadata:
  name: web
spec:
  weighted:
    services:
    - name: web-stable
      port: 80
      weight: 100
---
apiVersion: traefik.io/v1alpha1
kind: IngressRoute
metadata:
  name: web
spec:
  routes:
  - kind: Rule
    match: Host(`web.example.com`)
    services:
    - kind: TraefikService
      name: web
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
        - containerPort: 8080
  strategy:
    canary:
      stableService: web-stable
      canaryService: web-canary
      trafficRouting:
        plugins:
          lanekeeper/router:
            traefik:
              weightedTraefikServiceName: web
      steps:
      - setWeight: 20
      - pause: {}
      - setWeight: 60
      - pause: {}
