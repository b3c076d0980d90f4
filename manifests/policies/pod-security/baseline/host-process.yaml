# A Windows HostProcess container runs as a process of the node.
apiVersion: admitc.dev/v1
kind: Policy
metadata: {name: baseline-host-process}
spec:
  severity: HIGH
  match: {kinds: [Workload]}
  checks:
  - require: "!pod.spec.?securityContext.?windowsOptions.?hostProcess.orValue(false)"
    message: the pod must not set windowsOptions.hostProcess
  - forEach: containers[*]
    require: "!item.?securityContext.?windowsOptions.?hostProcess.orValue(false)"
    message: {$cel: '"container " + item.name + " must not set windowsOptions.hostProcess"'}
---
apiVersion: admitc.dev/v1
kind: Test
metadata: {name: baseline-host-process}
spec:
  rules: [baseline-host-process]
  cases:
  - name: a HostProcess pod is refused
    object:
      apiVersion: v1
      kind: Pod
      spec:
        securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}, windowsOptions: {hostProcess: true}}
        containers:
        - name: app
          image: example.org/app:1
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
    expect: {violations: [{policy: baseline-host-process, message: the pod must not}]}
  - name: a HostProcess container is refused
    object:
      apiVersion: v1
      kind: Pod
      spec:
        securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
        containers:
        - name: app
          image: example.org/app:1
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, windowsOptions: {hostProcess: true}}
    expect: {violations: [{policy: baseline-host-process, message: container app}]}
