# Storm's supervisors, each with a sidecar. Nimbus, ZooKeeper, the ConfigMap "storm" with storm.yaml,
# and the Secret "weir" are yours: see docs/packages.md.
apiVersion: v1
kind: ConfigMap
metadata:
  name: weir
data:
  weir.yaml: |
    engine:
      storm:
        config: /conf/storm.yaml
        # The sidecar's container knows the workers' user only by its number. All workers share that user,
        # so one can report in another's name: remove this if submitters do not trust each other.
        worker_users: ["1000"]
    state_dir: /var/lib/weir
    listen: :7070
    tls: {cert: /etc/weir-secret/cert.pem, key: /etc/weir-secret/key.pem}
    cluster:
      tls: {ca: /etc/weir-secret/ca.pem, cert: /etc/weir-secret/cert.pem, key: /etc/weir-secret/key.pem}
      zookeeper:
        digest: {username: weir, password_file: /etc/weir-secret/zookeeper-password}
    topologies:
      - {match: "*", mode: advise}
---
apiVersion: v1
kind: Service
metadata:
  name: supervisor
spec:
  clusterIP: None
  # Workers must find each other while a sidecar is down.
  publishNotReadyAddresses: true
  selector: {app: supervisor}
  ports:
    - {name: weir-api, port: 7070}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: supervisor
spec:
  serviceName: supervisor
  replicas: 3
  podManagementPolicy: Parallel
  # Replacing a pod ends its workers, which a new image of Weir must not do unasked.
  updateStrategy: {type: OnDelete}
  selector:
    matchLabels: {app: supervisor}
  template:
    metadata:
      labels: {app: supervisor}
    spec:
      # A probe is believed only if the sidecar sees its process.
      shareProcessNamespace: true
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: supervisor
          image: storm:2.8.3
          args: [storm, supervisor]
          securityContext: {runAsUser: 1000, runAsGroup: 1000, allowPrivilegeEscalation: false}
          volumeMounts:
            - {name: storm, mountPath: /conf}
            # Read-only, so that no worker can replace the socket. Probes then need Java 16 or later.
            - {name: probe-socket, mountPath: /run/weir, readOnly: true}
        # It has no readiness probe: the pod's work does not depend on it.
        - name: weir
          image: weir:latest
          imagePullPolicy: IfNotPresent
          ports:
            - {name: weir-api, containerPort: 7070}
            - {name: weir-peers, containerPort: 7071}
          livenessProbe:
            httpGet: {path: /v1/health, port: weir-api, scheme: HTTPS}
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests: {cpu: 100m, memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/weir, readOnly: true}
            - {name: secret, mountPath: /etc/weir-secret, readOnly: true}
            - {name: storm, mountPath: /conf, readOnly: true}
            - {name: state, mountPath: /var/lib/weir}
            # One token for all sidecars, so that Prometheus can have it.
            - {name: secret, mountPath: /var/lib/weir/token, subPath: token, readOnly: true}
            - {name: probe-socket, mountPath: /run/weir}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: config, configMap: {name: weir}}
        - {name: storm, configMap: {name: storm}}
        - {name: secret, secret: {secretName: weir}}
        # The journal is in ZooKeeper.
        - {name: state, emptyDir: {}}
        - {name: probe-socket, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
