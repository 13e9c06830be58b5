# Drops scaleUpPreviewCheckPoint from the very write that moves a blue-green
# Rollout to its next revision, so the controller never sees it inherited.
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicy
metadata:
  name: lanekeeper-guard
spec:
  # A fault here must never keep the controller from writing an abort.
  failurePolicy: Ignore
  reinvocationPolicy: Never
  matchConstraints:
    resourceRules:
    - apiGroups: [argoproj.io]
      apiVersions: [v1alpha1]
      resources: [rollouts/status]
      operations: [UPDATE]
  matchConditions:
  - name: has-checkpoint
    expression: object.?status.?blueGreen.?scaleUpPreviewCheckPoint.orValue(false) == true
  # A return to the stable or the active revision must keep its full size.
  - name: new-revision
    expression: >-
      !(object.?status.?currentPodHash.orValue('') in [
        oldObject.?status.?currentPodHash.orValue(''),
        object.?status.?stableRS.orValue(''),
        object.?status.?blueGreen.?activeSelector.orValue('')])
  # A rollback within the window needs the checkpoint, and only ReplicaSets tell one from a release.
  - name: no-rollback-window
    expression: object.spec.?rollbackWindow.?revisions.orValue(0) <= 0
  mutations:
  - patchType: JSONPatch
    jsonPatch:
      expression: '[JSONPatch{op: "remove", path: "/status/blueGreen/scaleUpPreviewCheckPoint"}]'
---
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicyBinding
metadata:
  name: lanekeeper-guard
spec:
  policyName: lanekeeper-guard
