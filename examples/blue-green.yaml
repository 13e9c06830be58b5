# Blue-green on ALB, as a canary with one step. The new revision starts at full size, and only requests with the header
# X-Preview: yes reach it. Promoting then moves all traffic in one write. Argo's own blue-green strategy changes a
# Service's selector instead, and the load balancer fails requests until the new targets are registered.
#
# Label the namespace elbv2.k8s.aws/pod-readiness-gate-inject=enabled, so that a pod is ready only once it is a
# healthy target.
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
  rollbackWindow: # Going back to the revision before skips the steps. Its pods stay for 30 s after the switch.
    revisions: 1
  strategy:
    canary:
      pingPong: # The Services take turns, so the one that serves your users never changes its selector.
        pingService: web-ping
        pongService: web-pong
      trafficRouting:
        managedRoutes:
        - name: preview
        plugins:
          lanekeeper/router:
            alb:
              ingress: public
              servicePort: 80
              rootService: web # The action's name. No such Service is needed.
      steps:
      - setCanaryScale: # Start all the new pods, with no traffic, and wait until they are ready.
          weight: 100
      - setHeaderRoute:
          name: preview
          match:
          - headerName: X-Preview
            headerValue:
              exact: "yes"
      - pause: {} # Try the preview, then promote or abort.
      # Add no pause after the switch: a new revision during it would empty the Service that has all the traffic.
      - setWeight: 100
