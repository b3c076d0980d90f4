# A pod that shares one of the node's namespaces sees its traffic, processes or shared memory.
apiVersion: admitc.dev/v1
kind: Policy
metadata: {name: baseline-host-namespaces}
spec:
  severity: HIGH
  match: {kinds: [Workload]}
  checks:
  - require: "!pod.spec.?hostNetwork.orValue(false)"
    message: hostNetwork must not be true
  - require: "!pod.spec.?hostPID.orValue(false)"
    message: hostPID must not be true
  - require: "!pod.spec.?hostIPC.orValue(false)"
    message: hostIPC must not be true
---
apiVersion: admitc.dev/v1
kind: Test
metadata: {name: baseline-host-namespaces}
spec:
  rules: [baseline-host-namespaces]
  cases:
  - name: the node's network is refused
    object:
      apiVersion: v1
      kind: Pod
      spec:
        hostNetwork: true
        securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
        containers:
        - name: app
          image: example.org/app:1
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
    expect: {violations: [{policy: baseline-host-namespaces, message: hostNetwork}]}
  - name: the node's processes are refused
    object:
      apiVersion: v1
      kind: Pod
      spec:
        hostPID: true
        securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
        containers:
        - name: app
          image: example.org/app:1
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
    expect: {violations: [{policy: baseline-host-namespaces, message: hostPID}]}
  - name: the node's shared memory is refused, in a template too
    object:
      apiVersion: apps/v1
      kind: ReplicaSet
      spec:
        template:
          spec:
            hostIPC: true
            securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
            containers:
            - name: app
              image: example.org/app:1
              securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
    expect: {violations: [{policy: baseline-host-namespaces, message: hostIPC}]}
