# The additional subset has 30, which leaves the canary no room for 80.
# finds: warning [weights-over-total]
# says: no room for weight 80 beside the 30
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: web}
spec:
  replicas: 20
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
      - {name: web, image: argoproj/rollouts-demo:blue, ports: [{containerPort: 8080}]}
  strategy:
    canary:
      trafficRouting:
        plugins:
          lanekeeper/router:
            istio:
              virtualService: {name: web, routes: [main]}
              destinationRule: {name: web, stableSubsetName: stable, canarySubsetName: canary, additionalSubsetNames: [legacy]}
      steps:
      - setWeight: 70
      - setWeight: 80
      - setWeight: 100
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: {name: web}
spec:
  hosts: [web]
  http:
  - name: main
    route:
    - {destination: {host: web, subset: stable}, weight: 70}
    - {destination: {host: web, subset: canary}, weight: 0}
    - {destination: {host: web, subset: legacy}, weight: 30}
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: {name: web}
spec:
  host: web
  subsets:
  - {name: stable, labels: {app: web}}
  - {name: canary, labels: {app: web}}
  - {name: legacy, labels: {track: legacy}}
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec: {selector: {app: web}, ports: [{name: http, port: 80, targetPort: 8080}]}
