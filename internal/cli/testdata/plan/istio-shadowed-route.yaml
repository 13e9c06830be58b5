# A catch-all stands before the weighted route.
# refused
# says: [istio-shadowed-route]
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
  - host: www.example.com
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
  - web-stable
  http:
  - name: default
    route:
    - destination:
        host: web-stable
  - name: main
    retries:
      attempts: 3
    route:
    - destination:
        host: web-stable
      weight: 100
    - destination:
        host: web-canary
      weight: 0
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: office
spec:
  ingressClassName: nginx
  rules:
  - host: office.example.com
    http:
      paths:
      - path: /
        pathType: Prefix
        backend:
          service:
            name: web-stable
            port:
              number: 80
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
                routes:
                - main
            nginx:
              stableIngress: office
      steps:
      - setWeight: 20
      - pause: {}
      - setWeight: 60
      - pause: {}
      - setWeight: 100
      - pause: {}
