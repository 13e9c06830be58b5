# Both hooks read the whole repository, since one values file, patch or template may change many Rollouts.
# Charts need helm on PATH, and kustomizations need kustomize or kubectl.
- id: lanekeeper-lint
  name: lanekeeper lint
  description: Check Rollouts that use Lanekeeper. pre-commit builds the binary.
  language: golang
  entry: rollouts-plugin-trafficrouter-lanekeeper lint # Go names it after the module.
  args: [--filename=.]
  files: '(\.(ya?ml|json|tpl|tgz|env)|(^|/)Kustomization)$'
  pass_filenames: false
- id: lanekeeper-lint-system
  name: lanekeeper lint
  description: Check Rollouts that use Lanekeeper, with the lanekeeper on PATH.
  language: system
  entry: lanekeeper lint
  args: [--filename=.]
  files: '(\.(ya?ml|json|tpl|tgz|env)|(^|/)Kustomization)$'
  pass_filenames: false
