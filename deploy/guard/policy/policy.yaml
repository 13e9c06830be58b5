# Keeps a blue-green Rollout from moving to its next revision until the guard has cleared
# the checkpoint of the last one, or for 30 s if no guard does. Needs Kubernetes 1.30.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: lanekeeper-guard
spec:
  # A fault here must never keep the controller from writing a status.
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
  # A return to the stable or the active revision must keep its full size.
  - name: newRevision
    expression: >-
      !(object.status.currentPodHash in [oldObject.status.currentPodHash,
      object.status.stableRS, object.status.blueGreen.activeSelector])
  - name: hasGate
    expression: >-
      !object.spec.strategy.blueGreen.?autoPromotionEnabled.orValue(true) ||
      object.spec.strategy.blueGreen.?autoPromotionSeconds.orValue(0) > 0 ||
      size(object.spec.strategy.blueGreen.?prePromotionAnalysis.?templates.orValue([])) > 0
  # The guard marks a rollback within rollbackWindow, which needs the checkpoint.
  - name: rollback
    expression: >-
      object.metadata.annotations[?'rollouts.argoproj.io/lanekeeper-rollback'].orValue('') ==
      object.metadata.annotations['rollout.argoproj.io/revision']
  # A policy has no clock, but managedFields has the time of this write, and of the one that numbered the revision.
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
  name: lanekeeper-guard
spec:
  policyName: lanekeeper-guard
  validationActions: [Deny]
