# A host port takes traffic that is addressed to the node.
apiVersion: admitc.dev/v1
kind: Policy
metadata: {name: baseline-host-ports}
spec:
  severity: HIGH
  match: {kinds: [Workload]}
  checks:
  - forEach: containers[*]
    require: item.?ports.orValue([]).all(p, p.?hostPort.orValue(0) == 0)
    message: {$cel: '"container " + item.name + " must not use a hostPort"'}
---
apiVersion: admitc.dev/v1
kind: Test
metadata: {name: baseline-host-ports}
spec:
  rules: [baseline-host-ports]
  cases:
  - name: a host port is refused
    object:
      apiVersion: v1
      kind: Pod
      spec:
        securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
        containers:
        - name: app
          image: example.org/app:1
          ports: [{containerPort: 80, hostPort: 80}]
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
    expect: {violations: [{policy: baseline-host-ports, message: container app}]}
  - name: a container port passes
    object:
      apiVersion: v1
      kind: Pod
      spec:
        securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
        containers:
        - name: app
          image: example.org/app:1
          ports: [{containerPort: 80}]
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
    expect: {violations: []}
