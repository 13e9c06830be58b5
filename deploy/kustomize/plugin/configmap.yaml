apiVersion: v1
kind: ConfigMap
metadata:
  name: argo-rollouts-config
data:
  # This is one string, so it replaces the whole list: add your other router plugins to it.
  trafficRouterPlugins: |
    - name: lanekeeper/router
      location: file:///plugins/lanekeeper
