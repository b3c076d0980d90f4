# Records who created a workload. A value taken from the user is kept on UPDATE, so it cannot be forged.
# The creator of a controller's Pod is that controller.
apiVersion: admitc.dev/v1
kind: Mutation
metadata: {name: creator-stamp}
spec:
  match: {kinds: [Workload]}
  steps:
  - set: metadata.annotations["admitc.dev/created-by"]
    value: {$cel: request.userInfo.username}
---
apiVersion: admitc.dev/v1
kind: Test
metadata: {name: creator-stamp}
spec:
  rules: [creator-stamp]
  cases:
  - name: the creator cannot name another
    user: developer
    object: &forged
      apiVersion: v1
      kind: Pod
      metadata: {annotations: {admitc.dev/created-by: forged}}
      spec: &spec {containers: [{name: app, image: example.org/app:1}]}
    expect: &stamped {object: {metadata: {annotations: {admitc.dev/created-by: developer}}}}
  - name: nor can a later update
    user: operator
    oldObject: {apiVersion: v1, kind: Pod, metadata: {annotations: {admitc.dev/created-by: developer}}, spec: *spec}
    object: *forged
    expect: *stamped
