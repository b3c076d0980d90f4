# The kubelet makes the calls of probes and lifecycle hooks, so one that names a host reaches
# whatever the node can.
apiVersion: admitc.dev/v1
kind: Policy
metadata: {name: baseline-host-probes}
spec:
  severity: HIGH
  match: {kinds: [Workload]}
  checks:
  - forEach: containers[*]
    require: >-
      [item.?livenessProbe, item.?readinessProbe, item.?startupProbe].all(probe,
      probe.?httpGet.?host.orValue("") == "" && probe.?tcpSocket.?host.orValue("") == "")
    message: {$cel: '"container " + item.name + " must not name a host in a probe"'}
  - forEach: containers[*]
    require: >-
      [item.?lifecycle.?postStart, item.?lifecycle.?preStop].all(hook,
      hook.?httpGet.?host.orValue("") == "" && hook.?tcpSocket.?host.orValue("") == "")
    message: {$cel: '"container " + item.name + " must not name a host in a lifecycle hook"'}
---
apiVersion: admitc.dev/v1
kind: Test
metadata: {name: baseline-host-probes}
spec:
  rules: [baseline-host-probes]
  cases:
  - name: a probe of another host is refused
    object:
      apiVersion: v1
      kind: Pod
      spec:
        securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
        containers:
        - name: app
          image: example.org/app:1
          startupProbe: {tcpSocket: {host: db.example, port: 80}}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
    expect: {violations: [{policy: baseline-host-probes, message: in a probe}]}
  - name: a hook that calls another host is refused
    object:
      apiVersion: v1
      kind: Pod
      spec:
        securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
        containers:
        - name: app
          image: example.org/app:1
          lifecycle: {preStop: {httpGet: {host: db.example, port: 80}}}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
    expect: {violations: [{policy: baseline-host-probes, message: in a lifecycle hook}]}
  - name: a probe of the pod passes
    object:
      apiVersion: v1
      kind: Pod
      spec:
        securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
        containers:
        - name: app
          image: example.org/app:1
          livenessProbe: {httpGet: {port: 80}}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
    expect: {violations: []}
