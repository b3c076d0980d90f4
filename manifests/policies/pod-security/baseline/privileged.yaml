# A privileged container has every capability and every device of the node.
apiVersion: admitc.dev/v1
kind: Policy
metadata: {name: baseline-privileged}
spec:
  severity: HIGH
  match: {kinds: [Workload]}
  checks:
  - forEach: containers[*]
    require: "!item.?securityContext.?privileged.orValue(false)"
    message: {$cel: '"container " + item.name + " must not be privileged"'}
---
apiVersion: admitc.dev/v1
kind: Test
metadata: {name: baseline-privileged}
spec:
  rules: [baseline-privileged]
  cases:
  - name: a privileged container is refused
    object:
      apiVersion: v1
      kind: Pod
      spec:
        securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
        containers:
        - name: app
          image: example.org/app:1
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, privileged: true}
    expect: {violations: [{policy: baseline-privileged, message: container app}]}
  - name: an explicit false passes
    object:
      apiVersion: v1
      kind: Pod
      spec:
        securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
        containers:
        - name: app
          image: example.org/app:1
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, privileged: false}
    expect: {violations: []}
