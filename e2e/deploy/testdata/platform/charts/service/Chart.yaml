apiVersion: v2
name: service
version: 1.0.0
dependencies:
- {name: library, version: 1.0.0, repository: file://../library}
- {name: ingress, version: 1.0.0, alias: edge}
