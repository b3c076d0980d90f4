# Storage comes through claims and the pod's own volumes, not through a driver that the pod
# addresses directly.
apiVersion: admitc.dev/v1
kind: Policy
metadata: {name: restricted-volume-types}
spec:
  severity: MED
  match: {kinds: [Workload]}
  params:
    allowed: [configMap, csi, downwardAPI, emptyDir, ephemeral, image, persistentVolumeClaim, projected, secret]
  checks:
  - forEach: pod.spec.volumes[*]
    require: item.all(field, field == "name" || field in params.allowed)
    message: {$cel: '"volume " + item.name + " must be one of " + params.allowed.join(", ")'}
---
apiVersion: admitc.dev/v1
kind: Test
metadata: {name: restricted-volume-types}
spec:
  rules: [restricted-volume-types]
  cases:
  - name: an NFS volume is refused
    object:
      apiVersion: v1
      kind: Pod
      spec:
        volumes: [{name: data, nfs: {server: nfs.example, path: /}}]
        securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
        containers:
        - name: app
          image: example.org/app:1
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
    expect: {violations: [{policy: restricted-volume-types, message: volume data}]}
  - name: a claim passes
    object:
      apiVersion: v1
      kind: Pod
      spec:
        volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
        securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
        containers:
        - name: app
          image: example.org/app:1
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
    expect: {violations: []}
