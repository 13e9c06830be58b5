namespace: shop
resources: [../base]
patches:
- target: {kind: Rollout}
  patch: |
    - op: replace
      path: /spec/strategy/canary/steps/0/setWeight
      value: 50
