# The default masks on /proc hide the node's kernel settings.
apiVersion: admitc.dev/v1
kind: Policy
metadata: {name: baseline-proc-mount}
spec:
  severity: HIGH
  match: {kinds: [Workload]}
  checks:
  - forEach: containers[*]
    require: item.?securityContext.?procMount.orValue("Default") == "Default"
    message: {$cel: '"container " + item.name + " must keep the Default procMount"'}
---
apiVersion: admitc.dev/v1
kind: Test
metadata: {name: baseline-proc-mount}
spec:
  rules: [baseline-proc-mount]
  cases:
  - name: an unmasked /proc is refused
    object:
      apiVersion: v1
      kind: Pod
      spec:
        securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
        containers:
        - name: app
          image: example.org/app:1
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, procMount: Unmasked}
    expect: {violations: [{policy: baseline-proc-mount, message: container app}]}
