apiVersion: admitc.dev/v1
kind: Test
metadata: {name: pods}
spec:
  environment: prod
  rules: [unprivileged] # without this line, the cases meet every rule
  cases:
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
