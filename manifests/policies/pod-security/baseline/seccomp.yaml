# Seccomp may be left unset, but not turned off.
apiVersion: admitc.dev/v1
kind: Policy
metadata: {name: baseline-seccomp}
spec:
  severity: HIGH
  match: {kinds: [Workload]}
  checks:
  - require: pod.spec.?securityContext.?seccompProfile.?type.orValue("RuntimeDefault") in ["RuntimeDefault", "Localhost"]
    message: the pod's seccompProfile must be RuntimeDefault or Localhost
  - forEach: containers[*]
    require: item.?securityContext.?seccompProfile.?type.orValue("RuntimeDefault") in ["RuntimeDefault", "Localhost"]
    message: {$cel: '"the seccompProfile of container " + item.name + " must be RuntimeDefault or Localhost"'}
---
apiVersion: admitc.dev/v1
kind: Test
metadata: {name: baseline-seccomp}
spec:
  rules: [baseline-seccomp]
  cases:
  - name: an unconfined pod is refused
    object:
      apiVersion: v1
      kind: Pod
      spec:
        securityContext: {runAsNonRoot: true, seccompProfile: {type: Unconfined}}
        containers:
        - name: app
          image: example.org/app:1
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
    expect: {violations: [{policy: baseline-seccomp, message: the pod's}]}
  - name: an unconfined container is refused
    object:
      apiVersion: v1
      kind: Pod
      spec:
        securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
        containers:
        - name: app
          image: example.org/app:1
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, seccompProfile: {type: Unconfined}}
    expect: {violations: [{policy: baseline-seccomp, message: container app}]}
