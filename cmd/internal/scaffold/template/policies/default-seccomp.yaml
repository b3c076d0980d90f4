apiVersion: admitc.dev/v1
kind: Mutation
metadata: {name: default-seccomp}
spec:
  match: {kinds: [Workload]}
  steps:
  - default: pod.spec.securityContext.seccompProfile
    value: {type: RuntimeDefault}
