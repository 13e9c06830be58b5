{{- define "library.rollout" -}}
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata:
  name: {{ .Release.Name }}
spec:
  replicas: 5
  selector:
    matchLabels: {app: {{ .Release.Name }}}
  template:
    metadata:
      labels: {app: {{ .Release.Name }}}
    spec:
      containers:
      - {name: app, image: {{ required "give an image" .Values.image }}}
  strategy:
    canary:
      stableService: {{ .Values.stableService | default (print .Release.Name "-stable") }}
      canaryService: {{ .Release.Name }}-canary
      trafficRouting:
        {{- tpl (toYaml .Values.trafficRouting) . | nindent 8 }}
      steps:
      {{- toYaml .Values.steps | nindent 6 }}
{{- end -}}
