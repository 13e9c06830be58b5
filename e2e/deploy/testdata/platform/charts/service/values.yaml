trafficRouting:
  plugins:
    lanekeeper/router:
      nginx:
        stableIngress: '{{ .Release.Name }}'
steps:
- setWeight: 10
- pause: {}
