apiVersion: admitc.dev/v1
kind: Environment
metadata: {name: e}
spec:
  kubernetes: v1.34
  overrides:
  - {denyLevel: OFF} # want error[spec] needs namespaces
  mutations:
    pod: {enabled: false} # want error[spec] did you mean "pods"
    pods: {params: {other: 1}} # want warning[ineffective] declares no param "other"
---
apiVersion: admitc.dev/v1
kind: Mutation
metadata: {name: pods}
spec:
  match: {kinds: [Pod]}
  steps:
  - {set: spec.dnsPolicy, value: Default, onUpdate: Always} # want error[immutable] block every update
  - {set: metadata.annotations.a, value: {$cel: request.userInfo.username}, onUpdate: Always} # want error[immutable] request.userInfo
  - {default: "containers[*].imagePullPolicy", value: Never} # want warning[ineffective] never applies
  - {default: "containers[*].livenessProbe.periodSeconds", value: 5}
  - {set: spec.priorityClassName, value: a} # want warning[ineffective] too late
  - {set: "containers[*].resources.requests.memory", value: 1Gi} # want warning[bypass] resize
  - set: containers[*].resources.limits.memory # want warning[bypass] resize
    value: 2Gi
  - value: "1" # want warning[self-denial] the request can end up above it
    set: containers[*].resources.limits.cpu # want warning[bypass] resize
---
apiVersion: admitc.dev/v1
kind: Mutation
metadata: {name: deployments}
spec:
  match: {kinds: [Deployment], labelSelector: {matchLabels: {team: red}}}
  steps:
  - {set: spec.replicas, value: 5, when: self > 5} # want warning[bypass] scale
  - {set: metadata.labels.a, value: {$cel: object.metadata.name}} # want warning[cel] labelValue
  - {set: metadata.labels.b, value: {$cel: object.metadata.labels.team}}
  - {set: metadata.labels.c, value: {$cel: object.metadata.labels.other}} # want warning[cel] may be absent
  - {set: metadata.labels.d, value: {$cel: object.metadata.labels.other}, when: '"other" in object.metadata.labels'}
  - {set: metadata.labels.e, value: {$cel: object.metadata.labels.a}}
  - {add: "containers[*].args", values: [{$cel: request.userInfo.username}]} # want error[unsupported] keys are computed
---
apiVersion: admitc.dev/v1
kind: Mutation
metadata: {name: replica-sets}
spec:
  match: {kinds: [ReplicaSet]}
  steps:
  - {set: pod.spec.hostname, value: a} # want error[controller-fight] Deployment controller
---
apiVersion: admitc.dev/v1
kind: Mutation
metadata: {name: peers}
spec:
  match: {kinds: [NetworkPolicy]}
  steps:
  - {add: "spec.ingress[*].ports", values: {$cel: '[{"port": 80}]'}} # want error[unproven] in another form
