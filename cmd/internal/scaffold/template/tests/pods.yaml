apiVersion: admitc.dev/v1
kind: Test
metadata: {name: pods}
spec:
  environment: prod
  rules: [default-seccomp, unprivileged] # without this line, the cases meet every rule
  cases:
  - name: a Pod gets the default seccomp profile
    object:
      apiVersion: v1
      kind: Pod
      spec:
        containers: [{name: app, image: "registry.example/app:1"}]
    expect:
      verdict: allowed
      object:
        spec: {securityContext: {seccompProfile: {type: RuntimeDefault}}}

  - name: prod blocks a privileged container
    object: &privileged
      apiVersion: v1
      kind: Pod
      spec:
        containers: [{name: app, image: "registry.example/app:1", securityContext: {privileged: true}}]
    expect:
      verdict: denied
      violations: [{policy: unprivileged, message: container app}]

  - name: dev only warns about it
    environment: dev
    object: *privileged
    expect: {verdict: warned}
