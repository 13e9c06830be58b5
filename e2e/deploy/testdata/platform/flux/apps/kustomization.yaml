resources: [pay.yaml]
configMapGenerator:
- name: pay
  files: [values.yaml=pay-values.yaml]
  options: {disableNameSuffixHash: true}
