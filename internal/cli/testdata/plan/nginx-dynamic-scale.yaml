# At full weight, stable has no pod.
# refused
# says: [nginx-dynamic-stable-scale]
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
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: web}
spec:
  ingressClassName: nginx
  rules:
  - host: web.example.com
    http:
      paths:
      - path: /
        pathType: Prefix
        backend:
          service:
            name: stable
            port: {number: 80}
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
            nginx: {stableIngress: web}
      steps:
      - {setWeight: 100}
      - pause: {}
      dynamicStableScale: true
