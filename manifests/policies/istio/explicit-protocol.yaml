# Istio guesses the protocol of a port that names none, and guesses wrong where the server speaks
# first. appProtocol wins over the port's name, which must be PROTOCOL or PROTOCOL-SUFFIX.
apiVersion: admitc.dev/v1
kind: Policy
metadata: {name: istio-explicit-protocol}
spec:
  severity: MED
  match: {kinds: [Service]}
  params:
    protocols: [http, http2, https, grpc, grpc-web, tcp, tls, mongo, mysql, redis]
    standardNames: [kubernetes.io/h2c] # for appProtocol only
  checks:
  - forEach: spec.ports[*]
    when: item.?protocol.orValue("TCP") == "TCP" # Istio proxies nothing else
    require: >-
      has(item.appProtocol)
      ? item.appProtocol.lowerAscii() in params.protocols || item.appProtocol in params.standardNames
      : params.protocols.exists(p, (item.?name.orValue("") + "-").startsWith(p + "-"))
    message:
      $cel: >-
        "port " + string(item.port) + " must name its protocol, in appProtocol or as the start of its name: " +
        params.protocols.join(", ")
---
apiVersion: admitc.dev/v1
kind: Test
metadata: {name: istio-explicit-protocol}
spec:
  rules: [istio-explicit-protocol]
  cases:
  - name: a name, a prefix or appProtocol selects the protocol, and UDP needs none
    object:
      apiVersion: v1
      kind: Service
      spec:
        ports:
        - {port: 80, name: http}
        - {port: 81, name: grpc-web-admin}
        - {port: 82, name: api, appProtocol: kubernetes.io/h2c}
        - {port: 53, name: dns, protocol: UDP}
    expect: {violations: []}
  - name: a port without a name is refused
    object: {apiVersion: v1, kind: Service, spec: {ports: [{port: 80}]}}
    expect: {violations: [{policy: istio-explicit-protocol, message: port 80}]}
  - name: a name that only begins like a protocol is refused
    object: {apiVersion: v1, kind: Service, spec: {ports: [{port: 80, name: httpx}]}}
    expect: {violations: [{policy: istio-explicit-protocol, message: port 80}]}
  - name: an unknown appProtocol is not saved by the name
    object: {apiVersion: v1, kind: Service, spec: {ports: [{port: 25, name: tcp, appProtocol: smtp}]}}
    expect: {violations: [{policy: istio-explicit-protocol, message: port 25}]}
