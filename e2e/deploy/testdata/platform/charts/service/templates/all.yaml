{{- if .Capabilities.APIVersions.Has "argoproj.io/v1alpha1/Rollout" }}
{{ include "library.rollout" . }}
{{- end }}
{{- range list "stable" "canary" }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $.Release.Name }}-{{ . }}
spec:
  selector: {app: {{ $.Release.Name }}}
  ports:
  - {name: http, port: 80}
{{- end }}
