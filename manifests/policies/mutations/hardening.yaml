# Fills in what the restricted Pod Security level asks for, wherever a Linux workload is silent.
# An image that runs as root or needs a capability will stop working until its workload says so.
apiVersion: admitc.dev/v1
kind: Mutation
metadata: {name: hardening}
spec:
  match:
    kinds: [Workload]
    when: pod.spec.?os.?name.orValue("linux") != "windows"
  steps:
  - default: pod.spec.securityContext.seccompProfile
    value: {type: RuntimeDefault}
  - default: containers[*].securityContext.runAsNonRoot
    when: >-
      !pod.spec.?securityContext.?runAsNonRoot.hasValue() &&
      item.?securityContext.?runAsUser.orValue(pod.spec.?securityContext.?runAsUser.orValue(1)) != 0
    value: true
  - default: containers[*].securityContext.capabilities.drop
    value: [ALL]
  # The API server refuses false beside either of these.
  - default: containers[*].securityContext.allowPrivilegeEscalation
    when: >-
      !item.?securityContext.?privileged.orValue(false) &&
      !("CAP_SYS_ADMIN" in item.?securityContext.?capabilities.?add.orValue([]))
    value: false
---
apiVersion: admitc.dev/v1
kind: Test
metadata: {name: hardening}
spec:
  rules: [hardening]
  cases:
  - name: a silent pod comes to meet the restricted level
    object: {apiVersion: v1, kind: Pod, spec: {containers: [{name: app, image: example.org/app:1}]}}
    expect:
      violations: []
      object:
        spec:
          securityContext: {seccompProfile: {type: RuntimeDefault}}
          containers:
          - securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
  - name: a container that asks for root is not made unable to start
    object:
      apiVersion: v1
      kind: Pod
      spec: {containers: [{name: app, image: example.org/app:1, securityContext: {privileged: true, runAsUser: 0}}]}
    expect:
      object: {spec: {containers: [{securityContext: {runAsNonRoot: null, allowPrivilegeEscalation: null}}]}}
