# Every container needs a seccomp profile, its own or the pod's. That it is not Unconfined is
# baseline-seccomp's part.
apiVersion: admitc.dev/v1
kind: Policy
metadata: {name: restricted-seccomp}
spec:
  severity: MED
  match:
    kinds: [Workload]
    when: pod.spec.?os.?name.orValue("linux") != "windows"
  checks:
  - forEach: containers[*]
    require: item.?securityContext.?seccompProfile.hasValue() || pod.spec.?securityContext.?seccompProfile.hasValue()
    message: {$cel: '"container " + item.name + " or its pod must set a seccompProfile"'}
---
apiVersion: admitc.dev/v1
kind: Test
metadata: {name: restricted-seccomp}
spec:
  rules: [restricted-seccomp]
  cases:
  - name: leaving it unset is refused
    object:
      apiVersion: apps/v1
      kind: ReplicaSet
      spec:
        template:
          spec:
            securityContext: {runAsNonRoot: true}
            containers:
            - name: app
              image: example.org/app:1
              securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
    expect: {violations: [{policy: restricted-seccomp, message: container app}]}
  - name: a profile for each container passes
    object:
      apiVersion: apps/v1
      kind: ReplicaSet
      spec:
        template:
          spec:
            securityContext: {runAsNonRoot: true}
            containers:
            - name: app
              image: example.org/app:1
              securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}
    expect: {violations: []}
