# Values for the argo-rollouts chart, 2.39 or later.
# An init container copies the plugin out of its image, on any architecture.
controller:
  trafficRouterPlugins:
  - name: lanekeeper/router
    location: file:///plugins/lanekeeper
    args: [--log-level=info]
  initContainers:
  - name: lanekeeper
    # Where you pushed the image.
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
  volumeMounts:
  - name: lanekeeper
    mountPath: /plugins
    readOnly: true
  volumes:
  - name: lanekeeper
    emptyDir: {}
# A copy of deploy/guard/policy/policy.yaml, which explains it. It needs Kubernetes 1.30, and is cluster-wide.
extraObjects:
- |
  {{- if and .Values.clusterInstall (semverCompare ">=1.30-0" .Capabilities.KubeVersion.Version) }}
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata:
    name: lanekeeper-guard-{{ .Release.Namespace }}
  spec:
    failurePolicy: Ignore
    matchConstraints:
      resourceRules:
      - apiGroups: [argoproj.io]
        apiVersions: [v1alpha1]
        resources: [rollouts/status]
        operations: [UPDATE]
    matchConditions:
    - name: checkpoint-stays
      expression: >-
        oldObject.?status.?blueGreen.?scaleUpPreviewCheckPoint.orValue(false) &&
        object.?status.?blueGreen.?scaleUpPreviewCheckPoint.orValue(false)
    variables:
    - name: newRevision
      expression: >-
        !(object.status.currentPodHash in [oldObject.status.currentPodHash,
        object.status.stableRS, object.status.blueGreen.activeSelector])
    - name: hasGate
      expression: >-
        !object.spec.strategy.blueGreen.?autoPromotionEnabled.orValue(true) ||
        object.spec.strategy.blueGreen.?autoPromotionSeconds.orValue(0) > 0 ||
        size(object.spec.strategy.blueGreen.?prePromotionAnalysis.?templates.orValue([])) > 0
    - name: rollback
      expression: >-
        object.metadata.annotations[?'rollouts.argoproj.io/lanekeeper-rollback'].orValue('') ==
        object.metadata.annotations['rollout.argoproj.io/revision']
    - name: recent
      expression: >-
        object.metadata.managedFields.exists(numbered,
        'f:rollout.argoproj.io/revision' in numbered.fieldsV1[?'f:metadata'][?'f:annotations'].orValue({}) &&
        object.metadata.managedFields.all(write,
        !has(write.time) || timestamp(write.time) - timestamp(numbered.time) < duration('30s')))
    validations:
    - expression: '!(variables.newRevision && variables.hasGate && !variables.rollback && variables.recent)'
      message: >-
        the new revision would inherit scaleUpPreviewCheckPoint and skip its preview;
        it waits up to 30 s for Lanekeeper's guard to clear that field
  ---
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    name: lanekeeper-guard-{{ .Release.Namespace }}
  spec:
    policyName: lanekeeper-guard-{{ .Release.Namespace }}
    validationActions: [Deny]
  {{- end }}
providerRBAC:
  # What the checks read beyond the chart's own role.
  additionalRules:
  - apiGroups: [networking.k8s.io, elbv2.k8s.aws, eks.amazonaws.com, networking.istio.io, gateway.networking.k8s.io]
    resources: [ingressclasses, ingressclassparams, serviceentries, envoyfilters, gatewayclasses]
    verbs: [get, list, watch]
