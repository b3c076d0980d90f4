apiVersion: admitc.dev/v1
kind: Policy
metadata: {name: unprivileged}
spec:
  severity: HIGH
  match: {kinds: [Workload]}
  checks:
  - forEach: containers[*]
    require: "!item.?securityContext.?privileged.orValue(false)"
    message: {$cel: '"container " + item.name + " is privileged"'}
