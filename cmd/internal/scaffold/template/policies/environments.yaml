apiVersion: admitc.dev/v1
kind: Environment
metadata: {name: dev}
spec:
  kubernetes: v1.30
  denyLevel: OFF # warn about everything, block nothing
  # webhook: {image: registry.example/admitc-webhook:1}
---
apiVersion: admitc.dev/v1
kind: Environment
metadata: {name: prod}
spec:
  kubernetes: v1.30
  denyLevel: MED # block HIGH and MED, warn about LOW
  # webhook: {image: registry.example/admitc-webhook:1}
