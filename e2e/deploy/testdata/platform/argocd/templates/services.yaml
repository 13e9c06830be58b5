{{- range $cluster := list "prod" "test" }}
{{- range $service := list "cart" "search" }}
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: {{ $service }}-{{ $cluster }}, namespace: argocd}
spec:
  destination: {name: {{ $cluster }}, namespace: shop}
  sources:
  - {repoURL: https://git.example.com/platform.git, ref: git}
  - repoURL: https://git.example.com/platform.git
    path: charts/service
    helm:
      releaseName: {{ $service }}
      valueFiles: [$git/services/{{ $service }}.yaml]
{{- end }}
{{- end }}
