# A container drops all capabilities, and may add back only the one for ports below 1024.
apiVersion: admitc.dev/v1
kind: Policy
metadata: {name: restricted-capabilities}
spec:
  severity: MED
  match:
    kinds: [Workload]
    when: pod.spec.?os.?name.orValue("linux") != "windows"
  params:
    allowed: [NET_BIND_SERVICE]
  checks:
  - forEach: containers[*]
    require: '"ALL" in item.?securityContext.?capabilities.?drop.orValue([])'
    message: {$cel: '"container " + item.name + " must drop ALL capabilities"'}
  - forEach: containers[*]
    require: item.?securityContext.?capabilities.?add.orValue([]).all(c, c in params.allowed)
    message: {$cel: '"container " + item.name + " may add only " + params.allowed.join(", ")'}
---
apiVersion: admitc.dev/v1
kind: Test
metadata: {name: restricted-capabilities}
spec:
  rules: [restricted-capabilities]
  cases:
  - name: dropping some is not enough
    object:
      apiVersion: apps/v1
      kind: ReplicaSet
      spec:
        template:
          spec:
            securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
            containers:
            - name: app
              image: example.org/app:1
              securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [NET_RAW]}}
    expect: {violations: [{policy: restricted-capabilities, message: must drop ALL}]}
  - name: CHOWN is refused
    object:
      apiVersion: v1
      kind: Pod
      spec:
        securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
        containers:
        - name: app
          image: example.org/app:1
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL], add: [CHOWN]}}
    expect: {violations: [{policy: restricted-capabilities, message: may add only}]}
