apiVersion: admitc.dev/v1
kind: Compile
metadata:
  name: policies
  annotations:
    config.kubernetes.io/function: "exec: {path: admitc}"
spec: {paths: [policies], environment: prod, mode: Generate}
