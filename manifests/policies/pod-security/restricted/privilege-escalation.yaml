# A process must not gain privileges through setuid programs. Windows has no such setting.
apiVersion: admitc.dev/v1
kind: Policy
metadata: {name: restricted-privilege-escalation}
spec:
  severity: MED
  match:
    kinds: [Workload]
    when: pod.spec.?os.?name.orValue("linux") != "windows"
  checks:
  - forEach: containers[*]
    require: "!item.?securityContext.?allowPrivilegeEscalation.orValue(true)"
    message: {$cel: '"container " + item.name + " must set allowPrivilegeEscalation to false"'}
---
apiVersion: admitc.dev/v1
kind: Test
metadata: {name: restricted-privilege-escalation}
spec:
  rules: [restricted-privilege-escalation]
  cases:
  - name: leaving it unset is refused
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
              securityContext: {capabilities: {drop: [ALL]}}
    expect: {violations: [{policy: restricted-privilege-escalation, message: container app}]}
  - name: a Windows pod need not set it
    object:
      apiVersion: v1
      kind: Pod
      spec:
        os: {name: windows}
        securityContext: {runAsNonRoot: true}
        containers:
        - name: app
          image: example.org/app:1
          securityContext: {}
    expect: {violations: []}
