# A hostPath volume opens the node's file system to the pod.
apiVersion: admitc.dev/v1
kind: Policy
metadata: {name: baseline-host-path}
spec:
  severity: HIGH
  match: {kinds: [Workload]}
  checks:
  - forEach: pod.spec.volumes[*]
    require: "!has(item.hostPath)"
    message: {$cel: '"volume " + item.name + " must not be a hostPath"'}
---
apiVersion: admitc.dev/v1
kind: Test
metadata: {name: baseline-host-path}
spec:
  rules: [baseline-host-path]
  cases:
  - name: a hostPath volume is refused
    object:
      apiVersion: v1
      kind: Pod
      spec:
        volumes: [{name: root, hostPath: {path: /}}]
        securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
        containers:
        - name: app
          image: example.org/app:1
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
    expect: {verdict: denied}
  - name: an emptyDir passes
    object:
      apiVersion: v1
      kind: Pod
      spec:
        volumes: [{name: scratch, emptyDir: {}}]
        securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
        containers:
        - name: app
          image: example.org/app:1
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
    expect: {violations: []}
