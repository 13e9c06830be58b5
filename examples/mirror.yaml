# Istio sends the canary a copy of some requests, and drops its answers.
# The requests themselves still follow the weights, with the timeout and retries of the route main.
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
apiVersion: v1
kind: Service
metadata:
  name: docs
spec:
  selector:
    app: docs
  ports:
  - name: http
    port: 80
    targetPort: 8080
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata:
  name: mesh
spec:
  hosts:
  - mesh.example.com
  http:
  - name: main
    match:
    - uri:
        prefix: /shop
    timeout: 5s
    retries:
      attempts: 3
    route:
    - destination:
        host: web-stable
      weight: 100
    - destination:
        host: web-canary
      weight: 0
  - name: docs
    route:
    - destination:
        host: docs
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
        managedRoutes:
        - name: shadow
        plugins:
          lanekeeper/router:
            istio:
              virtualService:
                name: mesh
                routes: [main]
      steps:
      - setCanaryScale: # A route waits until the canary has a pod.
          replicas: 1
      - setMirrorRoute:
          name: shadow
          percentage: 35
          match:
          - method:
              exact: GET
      - pause: {}
      - setWeight: 20
      - pause: {}
      - setMirrorRoute: # 0 mirrors nothing. Left out, percentage is 100.
          name: shadow
          percentage: 0
          match:
          - method:
              exact: GET
      - pause: {}
