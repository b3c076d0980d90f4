# SELinux options may choose a level and one of the container types, but no user or role.
apiVersion: admitc.dev/v1
kind: Policy
metadata: {name: baseline-selinux}
spec:
  severity: HIGH
  match: {kinds: [Workload]}
  params:
    types: ["", container_t, container_init_t, container_kvm_t, container_engine_t]
  checks:
  - require: >-
      pod.spec.?securityContext.?seLinuxOptions.?type.orValue("") in params.types &&
      pod.spec.?securityContext.?seLinuxOptions.?user.orValue("") == "" &&
      pod.spec.?securityContext.?seLinuxOptions.?role.orValue("") == ""
    message: the pod's seLinuxOptions may set only a level and a container type
  - forEach: containers[*]
    require: >-
      item.?securityContext.?seLinuxOptions.?type.orValue("") in params.types &&
      item.?securityContext.?seLinuxOptions.?user.orValue("") == "" &&
      item.?securityContext.?seLinuxOptions.?role.orValue("") == ""
    message: {$cel: '"the seLinuxOptions of container " + item.name + " may set only a level and a container type"'}
---
apiVersion: admitc.dev/v1
kind: Test
metadata: {name: baseline-selinux}
spec:
  rules: [baseline-selinux]
  cases:
  - name: a user is refused
    object:
      apiVersion: v1
      kind: Pod
      spec:
        securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}, seLinuxOptions: {user: system_u}}
        containers:
        - name: app
          image: example.org/app:1
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
    expect: {violations: [{policy: baseline-selinux, message: the pod's}]}
  - name: the super-privileged type is refused
    object:
      apiVersion: v1
      kind: Pod
      spec:
        securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
        containers:
        - name: app
          image: example.org/app:1
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, seLinuxOptions: {type: spc_t}}
    expect: {violations: [{policy: baseline-selinux, message: container app}]}
  - name: a level and a container type pass
    object:
      apiVersion: v1
      kind: Pod
      spec:
        securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}, seLinuxOptions: {level: "s0:c1,c2", type: container_t}}
        containers:
        - name: app
          image: example.org/app:1
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
    expect: {violations: []}
