# Pulls Docker Hub's images through a mirror. Put your own in `registry` before you use this.
# It changes Pods, not their templates, so GitOps tools see no drift.
apiVersion: admitc.dev/v1
kind: Mutation
metadata: {name: registry-mirror}
spec:
  match: {kinds: [Pod]}
  steps:
  - image: containers[*].image
    from: [docker.io]
    registry: mirror.example/docker-hub
---
apiVersion: admitc.dev/v1
kind: Test
metadata: {name: registry-mirror}
spec:
  rules: [registry-mirror]
  cases:
  - name: Docker Hub's images move, and others stay
    object:
      apiVersion: v1
      kind: Pod
      spec:
        containers:
        - {name: short, image: "nginx:1.27"}
        - {name: other, image: "quay.io/team/app:1"}
    expect:
      object:
        spec:
          containers:
          - image: mirror.example/docker-hub/library/nginx:1.27
          - image: quay.io/team/app:1
