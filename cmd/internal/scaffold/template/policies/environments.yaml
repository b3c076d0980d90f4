apiVersion: admitc.dev/v1
kind: Environment
metadata: {name: dev}
spec:
  kubernetes: v1.30
  instance: INSTANCE # leads every emitted name, so that other repositories can share the cluster
  denyLevel: OFF # warn about everything, block nothing
  # Before v1.36 a mutation needs the webhook. To turn this one on, raise kubernetes, or name an image that you have pushed:
  # webhook: {image: registry.example/admitc-webhook:1}
  mutations:
    default-seccomp: {enabled: false}
---
apiVersion: admitc.dev/v1
kind: Environment
metadata: {name: prod}
spec:
  extends: dev
  denyLevel: MED # block HIGH and MED, warn about LOW
