# Spreads a workload's own pods over zones and nodes, as a preference, so that none stays pending.
# A constraint that the workload states for one of these keys wins.
apiVersion: admitc.dev/v1
kind: Mutation
metadata: {name: spread}
spec:
  match: {kinds: [Deployment, StatefulSet]}
  steps:
  - default: pod.spec.topologySpreadConstraints[topologyKey="topology.kubernetes.io/zone"]
    value: &evenly
      maxSkew: 1
      whenUnsatisfiable: ScheduleAnyway
      labelSelector: {$cel: object.spec.selector}
  - default: pod.spec.topologySpreadConstraints[topologyKey="kubernetes.io/hostname"]
    value: *evenly
---
apiVersion: admitc.dev/v1
kind: Test
metadata: {name: spread}
spec:
  rules: [spread]
  cases:
  - name: a workload without constraints gets both
    object:
      apiVersion: apps/v1
      kind: StatefulSet
      spec:
        selector: {matchLabels: {app: cart}}
        template: {spec: {containers: [{name: app, image: example.org/app:1}]}}
    expect:
      object:
        spec:
          template:
            spec:
              topologySpreadConstraints: [{topologyKey: topology.kubernetes.io/zone}, {topologyKey: kubernetes.io/hostname}]
  - name: the workload's constraint stays, and the added one selects its pods
    object:
      apiVersion: apps/v1
      kind: Deployment
      spec:
        selector: {matchLabels: {app: cart}}
        template:
          spec:
            containers: [{name: app, image: example.org/app:1}]
            topologySpreadConstraints:
            - {topologyKey: topology.kubernetes.io/zone, maxSkew: 3, whenUnsatisfiable: DoNotSchedule}
    expect:
      object:
        spec:
          template:
            spec:
              topologySpreadConstraints:
              - {maxSkew: 3}
              - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: cart}}}
