kind: Rollout
metadata: {name: web}
spec:
  strategy:
    canary:
      stableService: web-stable
      canaryService: web-canary
      steps: [{setWeight: 50}]
      trafficRouting: {plugins: {lanekeeper/router: {toy: {split: web}}}}
---
apiVersion: toy.example.com/v1
kind: Split
metadata: {name: web}
spec:
  rules:
  - name: main
    backends:
    - {service: legacy, weight: 20}
    - {service: web-stable, weight: 80}
    - {service: web-canary, weight: 0}
