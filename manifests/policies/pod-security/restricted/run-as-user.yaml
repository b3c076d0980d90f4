# Neither the pod nor a container may ask for user 0.
apiVersion: admitc.dev/v1
kind: Policy
metadata: {name: restricted-run-as-user}
spec:
  severity: MED
  match: {kinds: [Workload]}
  checks:
  - require: pod.spec.?securityContext.?runAsUser.orValue(1) != 0
    message: the pod must not set runAsUser to 0
  - forEach: containers[*]
    require: item.?securityContext.?runAsUser.orValue(1) != 0
    message: {$cel: '"container " + item.name + " must not set runAsUser to 0"'}
---
apiVersion: admitc.dev/v1
kind: Test
metadata: {name: restricted-run-as-user}
spec:
  rules: [restricted-run-as-user]
  cases:
  - name: a root pod is refused
    object:
      apiVersion: v1
      kind: Pod
      spec:
        securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}, runAsUser: 0}
        containers:
        - name: app
          image: example.org/app:1
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
    expect: {violations: [{policy: restricted-run-as-user, message: the pod}]}
  - name: a root container is refused
    object:
      apiVersion: v1
      kind: Pod
      spec:
        securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
        containers:
        - name: app
          image: example.org/app:1
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, runAsUser: 0}
    expect: {violations: [{policy: restricted-run-as-user, message: container app}]}
