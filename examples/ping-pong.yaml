# Two Services take turns as stable, on ALB and Istio. No Service with traffic changes its selector,
# so ALB readiness gates work and long connections last. The first revision runs behind web-ping.
apiVersion: v1
kind: Service
metadata:
  name: web-ping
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
  name: web-pong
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
            name: web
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
        host: web-ping
      weight: 100
    - destination:
        host: web-pong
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
      pingPong:
        pingService: web-ping
        pongService: web-pong
      trafficRouting:
        plugins:
          lanekeeper/router:
            alb:
              ingress: public
              servicePort: 80
              rootService: web # The action's name. No such Service is needed.
            istio:
              virtualService:
                name: mesh
                routes: [main]
      steps:
      - setWeight: 20
      - pause: {}
