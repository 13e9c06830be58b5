# The Ingress asks for a login and the IngressRoute for none. The route for /all leads to every revision.
# finds: warning [access-differs]
# finds: warning [weights-bypassed]
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: web, image: web}]}
  strategy:
    canary:
      stableService: web-stable
      canaryService: web-canary
      trafficRouting:
        plugins:
          lanekeeper/router:
            nginx: {stableIngress: public}
            traefik: {ingressRoute: web}
      steps: [{setWeight: 20}, {pause: {}}]
---
apiVersion: traefik.io/v1alpha1
kind: IngressRoute
metadata: {name: web}
spec:
  routes:
  - {match: "Host(`web.example.com`)", services: [{name: web-stable, port: 80, weight: 100}]}
  - {match: "Host(`web.example.com`) && PathPrefix(`/all`)", services: [{name: web-all, port: 80}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: public
  annotations: {nginx.ingress.kubernetes.io/auth-url: "https://login.example.com"}
spec:
  ingressClassName: nginx
  rules:
  - host: web.example.com
    http:
      paths:
      - {path: /, pathType: Prefix, backend: {service: {name: web-stable, port: {number: 80}}}}
---
apiVersion: v1
kind: Service
metadata: {name: web-stable}
spec: {selector: {app: web}, ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata: {name: web-canary}
spec: {selector: {app: web}, ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata: {name: web-all}
spec: {selector: {app: web}, ports: [{port: 80}]}
