# A weighted experiment on ALB and Istio: fresh pods of the old and the new revision get 10% each.
# The controller makes a Service for each template. Lanekeeper adds them to the routes, and removes them at the end.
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
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: public
  annotations:
    alb.ingress.kubernetes.io/target-type: ip
spec:
  ingressClassName: alb
  rules:
  - host: public.example.com
    http:
      paths:
      - path: /
        pathType: Prefix
        backend:
          service:
            name: web-stable
            port:
              name: use-annotation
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
    route:
    - destination:
        host: web-stable
        port:
          number: 80
      weight: 100
    - destination:
        host: web-canary
        port:
          number: 80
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
        - containerPort: 8080
  strategy:
    canary:
      stableService: web-stable
      canaryService: web-canary
      trafficRouting:
        plugins:
          lanekeeper/router:
            alb:
              ingress: public
              servicePort: 80
            istio:
              virtualService:
                name: mesh
                routes: [main]
      steps:
      - setWeight: 20
      - experiment:
          duration: 1h
          templates:
          - name: baseline
            specRef: stable
            weight: 10
          - name: candidate
            specRef: canary
            weight: 10
      - pause: {}
