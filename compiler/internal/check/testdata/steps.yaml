apiVersion: admitc.dev/v1
kind: Mutation
metadata: {name: forms}
spec:
  match: {kinds: [Pod]}
  after: [paths-and-value] # want error[spec] did you mean "paths-and-values"
  steps:
  - {set: spec.hostname, default: spec.subdomain, value: a} # want error[spec] exactly one of
  - {set: spec.hostname} # want error[spec] needs a value
  - {set: spec.hostname, values: [a]} # want error[spec] takes value, not values
  - {add: spec.tolerations, value: {key: a}} # want error[spec] a list of values
  - {image: "containers[*].image"} # want error[spec] one or more of
  - {image: "containers[*].image", registry: mirror} # want error[spec] not a registry
  - {image: "containers[*].image", tag: "a b"} # want error[spec] not a valid image tag
  - {image: "containers[*].image", repository: a.example/b} # want error[spec] starting with a registry
  - {set: spec.hostname, value: a, tag: b} # want error[spec] belong to an image step
  - {set: "containers[0].tty", value: true} # want error[spec] containers is three lists
  - {merge: spec.hostname, value: a} # want error[spec] merge needs a map
---
apiVersion: admitc.dev/v1
kind: Mutation
metadata: {name: paths-and-values}
spec:
  match: {kinds: [Workload]}
  params: {limit: 5, tolerations: [{keys: a}]} # want error[schema] did you mean "key"
  steps:
  - {set: pod.spec.hostnam, value: a} # want error[schema] did you mean "hostname"
  - {set: spec.hostname, value: a} # want error[schema] start the path with pod.
  - {set: pod.spec.containers.image, value: a} # want error[schema] is a list
  - {set: "metadata.labels[*]", value: a} # want error[schema] only a list has items
  - {set: metadata.labels.example.org, value: a} # want error[schema] ["example.org/key"]
  - {set: "containers[*].ports[containerPort=web].name", value: a} # want error[schema] cannot be "web"
  - {set: pod.spec.hostnameOverride, value: a} # want error[schema] a later Kubernetes
  - {set: metadata.labels.a, value: 1} # want error[schema] quote it
  - {set: metadata.labels.a, value: a b} # want error[schema] not a valid label value
  - {set: 'metadata.labels["a/b/c"]', value: a} # want error[schema] not a valid key
  - {set: pod.spec.dnsPolicy, value: default} # want error[schema] did you mean "Default"
  - {set: pod.spec.priority, value: 3000000000} # want error[schema] priority
  - {set: "containers[*].resources.requests.cpu", value: lots} # want error[schema] quantity
  - {set: pod.spec.hostname, value: null} # want error[spec] cannot be null
  - {set: pod.spec.hostname, value: {$cel: size(containers)}} # want error[schema] string(…)
  - {set: pod.spec.priority, value: {$cel: object.metadata.name}} # want error[schema] has type string
  - {add: pod.spec.tolerations, values: {$cel: params.tolerations}}
  - {add: pod.spec.volumes, values: [{emptyDir: {}}]} # want error[schema] needs its key, name
  - {add: pod.spec.hostname, values: [a]} # want error[schema] needs a list
  - {set: "containers[name=a].name", value: b} # want error[spec] rewrites the key
  - {merge: "containers[name=a]", value: {name: b}} # want error[spec] rewrites name
  - {merge: pod.spec, value: {$cel: '{"a": {"b": 1}}'}} # want error[unsupported] flat map
  - {set: metadata.name, value: a} # want error[immutable] which object this is
---
apiVersion: admitc.dev/v1
kind: Mutation
metadata: {name: expressions}
spec:
  match: {kinds: [Deployment]}
  params: {limit: 5}
  variables:
  - {name: early, expression: variables.late} # want error[cel] declared before this
  - {name: late, expression: "1"}
  - {name: never-used, expression: "1"} # want error[spec] not a CEL identifier
  steps:
  - {remove: spec.paused, when: "1 +"} # want error[cel] Syntax error
  - {remove: spec.paused, when: objekt.spec.replicas > 1} # want error[cel] did you mean "object"
  - {remove: spec.paused, when: object.spec.replicas} # want error[cel] must have type boolean
  - {remove: spec.paused, when: object.spec.replicas == "1"} # want error[schema] cannot be compared
  - {remove: spec.paused, when: object.spec.replicas > params.limt} # want error[cel] did you mean "limit"
  - {remove: spec.paused, when: "has(params.other) && params.other > 1 || [params.limit, object.kind].size() > 1"}
  - {remove: spec.paused, when: item.name == "a"} # want error[cel] item exists only
  - {remove: spec.paused, when: 'containers.exists(c, c.imag == "a")'} # want error[schema] did you mean "image"
  - {remove: spec.paused, when: request.user.name == "a"} # want error[schema] no field "user"
  - {remove: spec.paused, when: "[[1]].flatten() == [1]"} # want error[cel] v1.30 has no "flatten"
  - {set: metadata.annotations.a, value: {$cel: "object.?kind"}} # want error[cel] plain JSON
  - {set: metadata.annotations.a, value: {$lookup: {provider: teams, key: request.name}}} # want error[spec] no Provider "teams"
---
apiVersion: admitc.dev/v1
kind: Mutation
metadata: {name: kinds}
spec:
  match:
    kinds:
    - Deploymnet # want error[spec] did you mean "Deployment"
    - batch/Deployment # want error[spec] apps/Deployment
    - apps/v1beta1/Deployment # want error[spec] only in v1
    - example.org/Widget
    - v1/Service
    names: [a*b] # want error[spec] at either end
    namespaces: [Shop] # want error[spec] can match no namespace
    operations: [CREATE] # want error[spec] only a Policy
  steps:
  - {set: pod.spec.hostname, value: a} # want error[schema] has no pod template
---
apiVersion: admitc.dev/v1
kind: Mutation
metadata: {name: everything}
spec:
  match: {kinds: ["*"]}
  steps:
  - {set: metadata.labels.a, value: b}
  - {set: spec.a, value: b} # want error[schema] only metadata is common
