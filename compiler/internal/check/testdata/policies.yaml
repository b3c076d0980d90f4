apiVersion: admitc.dev/v1
kind: Policy
metadata: {name: forms} # want error[spec] needs a severity
spec:
  match: {kinds: [Workload]}
  checks:
  - {message: a} # want error[spec] needs require
  - {require: "true"} # want error[spec] needs a message
  - {require: "true", message: {$cel: "1"}} # want error[cel] must have type string
  - {forEach: pod.spec.volumes, require: "true", message: a} # want error[spec] end it with [*]
  - {forEach: "pod.spec.volume[*]", require: "true", message: a} # want error[schema] did you mean "volumes"
  - {forEach: "spec.containers[*]", require: "true", message: a} # want warning[ineffective] only some of the matched kinds
  - {forEach: "containers[*]", require: has(item.resource), message: a} # want error[schema] did you mean "resources"
  - {require: self > 1, message: a} # want error[cel] self exists only
  - {require: object.spec.hostNetwork, message: a} # want warning[cel] may be absent
  - forEach: containers[*].env[*]
    require: containers.all(c, !has(c.env) || c.env.all(e, e.name != item.name)) # want warning[cel] may cost about
    message: a
---
apiVersion: admitc.dev/v1
kind: Policy
metadata: {name: few-replicas}
spec:
  severity: HIGH
  match: {kinds: [Deployment]}
  checks: [{require: object.spec.replicas < 5, message: {$cel: object.metadata.name}}]
---
apiVersion: admitc.dev/v1
kind: Policy
metadata: {name: few-replicas-by-label} # want warning[bypass] does not hold object.metadata.labels.tier
spec:
  severity: HIGH
  match: {kinds: [Deployment], labelSelector: {matchLabels: {tier: free}}}
  checks: [{require: object.spec.replicas < 2, message: a}]
---
apiVersion: admitc.dev/v1
kind: Exception
metadata: {name: everything}
spec:
  policies: [few-replica] # want error[spec] did you mean "few-replicas"
  match: {labelSelector: {}} # want error[spec] cannot be empty
  reason: a
  expires: next week # want error[spec] a date such as
---
apiVersion: admitc.dev/v1
kind: Exception
metadata: {name: nothing}
spec:
  policies: [forms]
  match: {kinds: [Pod], namespaces: []} # want error[spec] would match nothing
  reason: a
  expires: 2026-06-01 # want warning[expired] expired on 2026-06-01
---
apiVersion: admitc.dev/v1
kind: Exception
metadata: {name: other-kind} # want warning[ineffective] can excuse nothing
spec:
  policies: [few-replicas]
  match: {kinds: [Service]}
  reason: a
  expires: 2026-06-02
