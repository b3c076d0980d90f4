# AppArmor may be given another profile, but not turned off, by the field or by the older
# annotation.
apiVersion: admitc.dev/v1
kind: Policy
metadata: {name: baseline-apparmor}
spec:
  severity: HIGH
  match: {kinds: [Workload]}
  variables:
  - {name: annotations, expression: 'pod.?metadata.?annotations.orValue({})'}
  checks:
  - require: pod.spec.?securityContext.?appArmorProfile.?type.orValue("RuntimeDefault") in ["RuntimeDefault", "Localhost"]
    message: the pod's appArmorProfile must be RuntimeDefault or Localhost
  - forEach: containers[*]
    require: item.?securityContext.?appArmorProfile.?type.orValue("RuntimeDefault") in ["RuntimeDefault", "Localhost"]
    message: {$cel: '"the appArmorProfile of container " + item.name + " must be RuntimeDefault or Localhost"'}
  - require: >-
      variables.annotations.all(key,
      !key.startsWith("container.apparmor.security.beta.kubernetes.io/") ||
      variables.annotations[key] in ["", "runtime/default"] ||
      variables.annotations[key].startsWith("localhost/"))
    message: an AppArmor annotation must be runtime/default or localhost/PROFILE
---
apiVersion: admitc.dev/v1
kind: Test
metadata: {name: baseline-apparmor}
spec:
  rules: [baseline-apparmor]
  cases:
  - name: an unconfined pod is refused
    object:
      apiVersion: v1
      kind: Pod
      spec:
        securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}, appArmorProfile: {type: Unconfined}}
        containers:
        - name: app
          image: example.org/app:1
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
    expect: {violations: [{policy: baseline-apparmor, message: the pod's}]}
  - name: an unconfined container is refused
    object:
      apiVersion: v1
      kind: Pod
      spec:
        securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
        containers:
        - name: app
          image: example.org/app:1
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, appArmorProfile: {type: Unconfined}}
    expect: {violations: [{policy: baseline-apparmor, message: container app}]}
  - name: the annotation is no way round
    object:
      apiVersion: v1
      kind: Pod
      metadata: {annotations: {container.apparmor.security.beta.kubernetes.io/app: unconfined}}
      spec:
        securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
        containers:
        - name: app
          image: example.org/app:1
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
    expect: {violations: [{policy: baseline-apparmor, message: annotation}]}
