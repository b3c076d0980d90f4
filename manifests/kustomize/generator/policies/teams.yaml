apiVersion: admitc.dev/v1
kind: Environment
metadata: {name: prod}
spec: {kubernetes: v1.36, denyLevel: MED}
---
apiVersion: admitc.dev/v1
kind: Mutation
metadata: {name: default-team}
spec:
  match: {kinds: [Deployment]}
  steps:
  - default: metadata.labels["example.org/team"]
    value: unowned
---
apiVersion: admitc.dev/v1
kind: Policy
metadata: {name: replicated}
spec:
  severity: MED
  match: {kinds: [Deployment]}
  checks:
  - require: object.spec.replicas != 1
    message: one replica does not survive a node's drain
