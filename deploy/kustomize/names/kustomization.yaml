# Makes namePrefix and nameSuffix follow the names in Lanekeeper's block.
# Use it beside Argo Rollouts' own rollout-transform.yaml, which covers the rest of a Rollout.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
configurations:
- references.yaml
