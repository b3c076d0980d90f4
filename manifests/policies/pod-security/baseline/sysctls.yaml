# A pod may set only the sysctls that affect no other pod on its node.
apiVersion: admitc.dev/v1
kind: Policy
metadata: {name: baseline-sysctls}
spec:
  severity: HIGH
  match: {kinds: [Workload]}
  params:
    allowed:
    - kernel.shm_rmid_forced
    - net.ipv4.ip_local_port_range
    - net.ipv4.ip_local_reserved_ports
    - net.ipv4.ip_unprivileged_port_start
    - net.ipv4.ping_group_range
    - net.ipv4.tcp_fin_timeout
    - net.ipv4.tcp_keepalive_intvl
    - net.ipv4.tcp_keepalive_probes
    - net.ipv4.tcp_keepalive_time
    - net.ipv4.tcp_rmem
    - net.ipv4.tcp_syncookies
    - net.ipv4.tcp_wmem
  checks:
  - forEach: pod.spec.securityContext.sysctls[*]
    require: item.name in params.allowed
    message: {$cel: '"sysctl " + item.name + " is not allowed"'}
---
apiVersion: admitc.dev/v1
kind: Test
metadata: {name: baseline-sysctls}
spec:
  rules: [baseline-sysctls]
  cases:
  - name: an unsafe sysctl is refused
    object:
      apiVersion: v1
      kind: Pod
      spec:
        securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}, sysctls: [{name: kernel.msgmax, value: "1"}]}
        containers:
        - name: app
          image: example.org/app:1
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
    expect: {violations: [{policy: baseline-sysctls, message: kernel.msgmax}]}
  - name: a safe one passes
    object:
      apiVersion: v1
      kind: Pod
      spec:
        securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}, sysctls: [{name: net.ipv4.tcp_syncookies, value: "1"}]}
        containers:
        - name: app
          image: example.org/app:1
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
    expect: {violations: []}
