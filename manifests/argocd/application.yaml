apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: admission
  namespace: argocd
spec:
  project: default
  source:
    repoURL: https://git.example/platform/policies.git
    targetRevision: main
    path: policies
    plugin:
      name: admitc
      parameters:
      - {name: environment, string: prod}
  destination:
    server: https://kubernetes.default.svc
  syncPolicy:
    automated: {prune: true, selfHeal: true}
