# Without this a namePrefix renames a MutatingAdmissionPolicy, and its binding binds nothing.
nameReference:
- group: admissionregistration.k8s.io
  kind: MutatingAdmissionPolicy
  fieldSpecs:
  - group: admissionregistration.k8s.io
    kind: MutatingAdmissionPolicyBinding
    path: spec/policyName
# The same for the webhook's Certificates and their Issuers.
- group: cert-manager.io
  kind: Issuer
  fieldSpecs:
  - group: cert-manager.io
    kind: Certificate
    path: spec/issuerRef/name
