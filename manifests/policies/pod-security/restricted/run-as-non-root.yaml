# The kubelet must be told to refuse an image that runs as root, for the pod or for each container.
apiVersion: admitc.dev/v1
kind: Policy
metadata: {name: restricted-run-as-non-root}
spec:
  severity: MED
  match: {kinds: [Workload]}
  checks:
  - require: pod.spec.?securityContext.?runAsNonRoot.orValue(true)
    message: the pod must not set runAsNonRoot to false
  - forEach: containers[*]
    require: item.?securityContext.?runAsNonRoot.orValue(pod.spec.?securityContext.?runAsNonRoot.orValue(false))
    message: {$cel: '"container " + item.name + " or its pod must set runAsNonRoot to true"'}
---
apiVersion: admitc.dev/v1
kind: Test
metadata: {name: restricted-run-as-non-root}
spec:
  rules: [restricted-run-as-non-root]
  cases:
  - name: leaving it unset is refused
    object:
      apiVersion: apps/v1
      kind: ReplicaSet
      spec:
        template:
          spec:
            securityContext: {seccompProfile: {type: RuntimeDefault}}
            containers:
            - name: app
              image: example.org/app:1
              securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
    expect: {violations: [{policy: restricted-run-as-non-root, message: container app}]}
  - name: a container cannot opt out
    object:
      apiVersion: v1
      kind: Pod
      spec:
        securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
        containers:
        - name: app
          image: example.org/app:1
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, runAsNonRoot: false}
    expect: {violations: [{policy: restricted-run-as-non-root, message: container app}]}
  - name: the pod cannot opt out
    object:
      apiVersion: v1
      kind: Pod
      spec:
        securityContext: {runAsNonRoot: false, seccompProfile: {type: RuntimeDefault}}
        containers:
        - name: app
          image: example.org/app:1
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, runAsNonRoot: true}
    expect: {violations: [{policy: restricted-run-as-non-root, message: the pod must not}]}
