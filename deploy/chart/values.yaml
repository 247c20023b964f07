# Build it from deploy/Dockerfile. The tag is the chart's appVersion by default.
image:
  repository: hpt
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Where trials may run; the first is the default. With none, the release's own namespace.
namespaces: []

# The kinds that templates may have, besides PyTorchJob, TrainJob, Job and RayJob. Each is PLURAL.GROUP.
otherKinds: [tfjobs.kubeflow.org, mpijobs.kubeflow.org, jobsets.jobset.x-k8s.io]

# Lets `hpt best -o` read a checkpoint from a claim. It grants pods/exec in those namespaces.
copyCheckpoints: true

# Tune annotated PyTorchJobs and TrainJobs in those namespaces.
watch:
  enabled: false
  labels: []  # Only jobs with each of these, as KEY or KEY=VALUE.
  annotations: []
  maxStudies: null

# A Secret with the key "token". With none, one is generated and kept across upgrades.
token:
  existingSecret: ""

# Holds SQLite and trials' logs. It must not be NFS, unless the database is PostgreSQL.
persistence:
  existingClaim: ""
  storageClass: null
  size: 10Gi

# Folders of the service's Pod, shared with trials, from which studies may collect metrics.
collectDirs: []

# A Secret whose key "url" is a PostgreSQL URL, to use in place of SQLite.
database:
  existingSecret: ""

# A kubernetes.io/tls Secret for RELEASE.NAMESPACE.svc. With privateCa it also has ca.crt.
tls:
  existingSecret: ""
  privateCa: true

# On port 7423, behind the token, and with TLS if the API has it.
dashboard:
  enabled: true
  hosts: []  # Names that it goes by, such as an Ingress's, besides localhost and the Service's.

metrics:
  enabled: true

resources:
  requests: {cpu: 100m, memory: 256Mi}
  limits: {memory: 2Gi}

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 1000
  runAsGroup: 1000
  fsGroup: 1000
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}

podLabels: {}
podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}
