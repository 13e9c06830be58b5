apiVersion: apps/v1
kind: Deployment
metadata:
  name: argo-rollouts
spec:
  template:
    spec:
      initContainers:
      - name: lanekeeper
        # Name your own image under images in your kustomization.
        image: registry.example.com/lanekeeper:VERSION
        args: [install, /plugins]
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop: [ALL]
          seccompProfile:
            type: RuntimeDefault
        volumeMounts:
        - name: lanekeeper
          mountPath: /plugins
      containers:
      - name: argo-rollouts
        volumeMounts:
        - name: lanekeeper
          mountPath: /plugins
          readOnly: true
      volumes:
      - name: lanekeeper
        emptyDir: {}
