# Two Ingresses of one group, each with an action and a port of its own. One routes by defaultBackend.
# With servicePort left out, each action keeps the port that it has, by number or by name. The canary is added on that port.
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
  - name: api
    port: 9000
    targetPort: 9000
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
  - name: api
    port: 9000
    targetPort: 9000
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: site
  annotations:
    alb.ingress.kubernetes.io/target-type: ip
    alb.ingress.kubernetes.io/group.name: web
    alb.ingress.kubernetes.io/actions.pages: |
      {"type": "forward", "forwardConfig": {"targetGroups": [
        {"serviceName": "web-stable", "servicePort": "80", "weight": 100}]}}
spec:
  ingressClassName: alb
  defaultBackend:
    service:
      name: pages
      port:
        name: use-annotation
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: partners
  annotations:
    alb.ingress.kubernetes.io/target-type: ip
    alb.ingress.kubernetes.io/group.name: web
    alb.ingress.kubernetes.io/actions.api: |
      {"type": "forward", "forwardConfig": {"targetGroups": [
        {"serviceName": "web-stable", "servicePort": "api", "weight": 100}]}}
spec:
  ingressClassName: alb
  rules:
  - host: partners.example.com
    http:
      paths:
      - path: /
        pathType: Prefix
        backend:
          service:
            name: api
            port:
              name: use-annotation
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
        - containerPort: 9000
  strategy:
    canary:
      stableService: web-stable
      canaryService: web-canary
      trafficRouting:
        plugins:
          lanekeeper/router:
            alb:
              ingresses: [site, partners]
              actions: [pages, api]
      steps:
      - setWeight: 20
      - pause: {}
      - setWeight: 60
      - pause: {}
