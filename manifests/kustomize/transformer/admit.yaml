apiVersion: admitc.dev/v1
kind: Compile
metadata:
  name: admit
  annotations:
    config.kubernetes.io/function: "exec: {path: admitc}"
spec: {paths: [../generator/policies], environment: prod, mode: Admit}
