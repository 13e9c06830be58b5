{{- $controller := .Values.controller }}
apiVersion: v1
kind: ConfigMap
metadata: {name: argo-rollouts-config}
data:
  trafficRouterPlugins: {{ toYaml $controller.trafficRouterPlugins | quote }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: argo-rollouts
  annotations: {{ toJson (.Values.serviceAccount).annotations }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ if eq (toString .Values.clusterInstall) "false" }}Role{{ else }}ClusterRole{{ end }}
metadata: {name: argo-rollouts}
rules: {{ toJson .Values.providerRBAC.additionalRules }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: argo-rollouts}
spec:
  template:
    spec:
      serviceAccountName: argo-rollouts
      nodeSelector: {{ toJson $controller.nodeSelector }}
      volumes: {{ toJson $controller.volumes }}
      initContainers: {{ toJson $controller.initContainers }}
      containers:
      - name: controller
        env: {{ toJson $controller.extraEnv }}
        volumeMounts: {{ toJson $controller.volumeMounts }}
{{- range .Values.extraObjects }}
---
{{ tpl . $ }}
{{- end }}
