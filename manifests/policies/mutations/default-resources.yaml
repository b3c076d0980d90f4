# Gives a container that states no resources a request, so that the scheduler counts it.
# One that states a limit is left alone: Kubernetes makes that its request, and a default could exceed it.
apiVersion: admitc.dev/v1
kind: Mutation
metadata: {name: default-resources}
spec:
  match: {kinds: [Workload]}
  params: {cpu: 100m, memory: 128Mi}
  steps:
  - default: pod.spec.containers[*].resources.requests.cpu
    when: "!item.?resources.?limits.?cpu.hasValue()"
    value: {$cel: params.cpu}
  - default: pod.spec.containers[*].resources.requests.memory
    when: "!item.?resources.?limits.?memory.hasValue()"
    value: {$cel: params.memory}
---
apiVersion: admitc.dev/v1
kind: Test
metadata: {name: default-resources}
spec:
  rules: [default-resources]
  cases:
  - name: only what a container leaves open is filled in
    object:
      apiVersion: apps/v1
      kind: Deployment
      spec:
        selector: {matchLabels: {app: cart}}
        template:
          spec:
            containers:
            - {name: bare, image: example.org/app:1}
            - {name: small, image: example.org/app:1, resources: {requests: {cpu: 5m}, limits: {memory: 16Mi}}}
    expect:
      object:
        spec:
          template:
            spec:
              containers:
              - resources: {requests: {cpu: 100m, memory: 128Mi}}
              - resources: {requests: {cpu: 5m, memory: null}}
