# "actions." and a name of 57 characters are more than the 63 that the name of an annotation may have.
# finds: error [cannot-route]
# says: alb.rootService
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: web}
spec:
  replicas: 5
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
      - {name: web, image: argoproj/rollouts-demo:blue, ports: [{containerPort: 8080}]}
  strategy:
    canary:
      stableService: storefront-checkout-payments-gateway-production-eu-stable
      canaryService: web-canary
      trafficRouting:
        plugins:
          lanekeeper/router:
            alb: {ingress: public, servicePort: 80}
      steps:
      - setWeight: 20
      - pause: {}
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
      - {path: /, pathType: Prefix, backend: {service: {name: storefront-checkout-payments-gateway-production-eu-stable, port: {name: use-annotation}}}}
---
apiVersion: v1
kind: Service
metadata: {name: storefront-checkout-payments-gateway-production-eu-stable}
spec: {selector: {app: web}, ports: [{name: http, port: 80, targetPort: 8080}]}
---
apiVersion: v1
kind: Service
metadata: {name: web-canary}
spec: {selector: {app: web}, ports: [{name: http, port: 80, targetPort: 8080}]}
