# For what `admitc generate --all-environments --out deploy` wrote. Where there is
# no deploy/prod/runtime, leave out the first Kustomization and the dependsOn on it.
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: admission-runtime
  namespace: flux-system
spec:
  sourceRef: {kind: GitRepository, name: flux-system}
  path: ./deploy/prod/runtime
  interval: 10m
  prune: true
  # Ready only once the webhook's Deployment is.
  wait: true
  timeout: 5m
  # dependsOn: [{name: cert-manager}]
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: admission-policies
  namespace: flux-system
spec:
  dependsOn: [{name: admission-runtime}]
  sourceRef: {kind: GitRepository, name: flux-system}
  path: ./deploy/prod/policies
  interval: 10m
  prune: true
# With an audit in the Environment, add a copy of that one named admission-audit,
# with the path ./deploy/prod/audit and dependsOn: [{name: admission-policies}].
---
# Workloads come last, so that the first of them meets the policies too.
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: apps
  namespace: flux-system
spec:
  dependsOn: [{name: admission-policies}]
  sourceRef: {kind: GitRepository, name: flux-system}
  path: ./apps/prod
  interval: 10m
  prune: true
