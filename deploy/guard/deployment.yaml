apiVersion: apps/v1
kind: Deployment
metadata:
  name: lanekeeper-guard
  labels:
    app.kubernetes.io/name: lanekeeper-guard
spec:
  # Several guards may run at once: each write is guarded, so only one is stored.
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: lanekeeper-guard
  template:
    metadata:
      labels:
        app.kubernetes.io/name: lanekeeper-guard
    spec:
      serviceAccountName: argo-rollouts
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
      - name: guard
        # Your image, whose entrypoint is the lanekeeper binary.
        image: registry.example.com/lanekeeper:VERSION
        # Beside a namespaced install, drop --all-namespaces: it then watches the pod's namespace.
        args: [guard, --all-namespaces]
        resources:
          requests:
            cpu: 10m
            memory: 64Mi
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop: [ALL]
