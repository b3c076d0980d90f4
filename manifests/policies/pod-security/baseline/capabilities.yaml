# A container may add only the capabilities that container runtimes grant by default, less NET_RAW.
apiVersion: admitc.dev/v1
kind: Policy
metadata: {name: baseline-capabilities}
spec:
  severity: HIGH
  match: {kinds: [Workload]}
  params:
    allowed:
    - AUDIT_WRITE
    - CHOWN
    - DAC_OVERRIDE
    - FOWNER
    - FSETID
    - KILL
    - MKNOD
    - NET_BIND_SERVICE
    - SETFCAP
    - SETGID
    - SETPCAP
    - SETUID
    - SYS_CHROOT
  checks:
  - forEach: containers[*]
    require: item.?securityContext.?capabilities.?add.orValue([]).all(c, c in params.allowed)
    message:
      $cel: >-
        "container " + item.name + " must not add " +
        item.?securityContext.?capabilities.?add.orValue([]).filter(c, !(c in params.allowed)).join(", ")
---
apiVersion: admitc.dev/v1
kind: Test
metadata: {name: baseline-capabilities}
spec:
  rules: [baseline-capabilities]
  cases:
  - name: NET_ADMIN is refused
    object:
      apiVersion: v1
      kind: Pod
      spec:
        securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
        containers:
        - name: app
          image: example.org/app:1
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL], add: [NET_ADMIN]}}
    expect: {verdict: denied}
  - name: NET_BIND_SERVICE passes
    object:
      apiVersion: v1
      kind: Pod
      spec:
        securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
        containers:
        - name: app
          image: example.org/app:1
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL], add: [NET_BIND_SERVICE]}}
    expect: {violations: []}
