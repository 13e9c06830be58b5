# Sticky clients stay on the target group that ping-pong empties.
# refused
# says: [alb-ping-pong-stickiness]
apiVersion: v1
kind: Service
metadata: {name: web-ping, namespace: shop}
spec: {selector: {app: web}, ports: [{name: http, port: 80, targetPort: 8080}]}
---
apiVersion: v1
kind: Service
metadata: {name: web-pong, namespace: shop}
spec: {selector: {app: web}, ports: [{name: http, port: 80, targetPort: 8080}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: public
  namespace: shop
  annotations:
    alb.ingress.kubernetes.io/target-type: 'ip'
spec:
  ingressClassName: alb
  rules:
  - host: shop.example.com
    http:
      paths:
      - {path: '/', pathType: Prefix, backend: {service: {name: web, port: {name: use-annotation}}}}
---
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: web, namespace: shop}
spec:
  replicas: 4
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: web, image: web, ports: [{name: http, containerPort: 8080}]}]}
  strategy:
    canary:
      pingPong: {pingService: web-ping, pongService: web-pong}
      trafficRouting:
        plugins:
          lanekeeper/router:
            alb: {ingress: public, rootService: web, servicePort: 80, stickinessConfig: {enabled: true, durationSeconds: 3600}}
      steps:
      - setWeight: 20
      - pause: {}
