version: 1
engine:
  storm:
    nimbus: [nimbus.invalid]
    config: storm.yaml
    timeout: 2s
    calls_per_second: 10
    sasl: {mechanism: GSSAPI, principal: weir/_HOST@REALM, keytab: weir.keytab, service: storm, krb5_conf: krb5.conf}
    probe_socket: /run/weir.sock
    worker_users: [storm]
cluster:
  name: one
  listen: ":7071"
  advertise: one.invalid
  tls: {ca: ca.pem, cert: cert.pem, key: key.pem}
  zookeeper:
    servers: [zookeeper.invalid]
    root: /weir/one
    session_timeout: 5s
    tls: {ca: ca.pem, cert: cert.pem, key: key.pem, server_name: zookeeper}
    digest: {username: weir, password_env: WEIR_PASSWORD}
interval: 5s
warm_up: 5s
restarts_at_once: 1
state_dir: state
listen: ":7070"
tls: {cert: cert.pem, key: key.pem}
plugin_dir: plugins
plugins:
  mine: {sha256: [abababababababababababababababababababababababababababababababab], user: nobody, memory_mb: 100, timeout: 1s}
recording: {max_mb: 1}
graphite: {address: "carbon.invalid:2003", prefix: site, interval: 1m}
kafka:
  discover: false
  timeout: 1s
  clusters:
    - brokers: ["a.invalid:9092"]
      aliases: ["b.invalid:9092"]
      tls: {ca: ca.pem, cert: cert.pem, key: key.pem}
      sasl: {mechanism: PLAIN, username: weir, password_file: password}
    - {brokers: ["c.invalid:9092"], sasl: {mechanism: SCRAM-SHA-256, username: weir, password_env: WEIR_PASSWORD}}
    - {brokers: ["d.invalid:9092"], sasl: {mechanism: GSSAPI, principal: weir@REALM, keytab: /etc/weir.keytab, service: kafka}}
classes:
  tin: {delay: 1m, share: 0.5, weight: 0.5, floor: 0}
tenants:
  - {name: acme, match: [acme-*], quota: {executors: 40, cores: 8}}
topologies:
  - match: "*"
    mode: apply
    policy: mine
    options: {gain: 2}
    shadow: [ds2]
    also: [{policy: rt, knobs: [priority], options: {gain: 2}}]
    class: tin
    goal: {throughput: 100, latency: {p99: 1s}, backlog_age: 1m}
    limits:
      executors: {min: 1, max: 8}
      workers: {min: 1, max: 2}
      restarts_per_day: 4
      trials_per_day: 4
      shrink_delay: 1m
      settle: 1m
      hands_off: 1m
      step: {grow: 2, shrink: 2}
      exclude: [sink]
      freeze: [{days: [sat], from: "22:00", to: "06:00", zone: UTC}]
      priority: 10
    realtime:
      source: {release: sporadic, period: 10ms, cost: 1ms, deadline: 10ms, blocking: 1ms, jitter: 1ms, priority: 5, node: one}
      other: {release: aperiodic, period: 10ms, budget: 1ms, label: rack=a}
    sources:
      source: {brokers: ["a.invalid:9092"], topics: [clicks], pattern: "clicks-.*", group: readers}
    drain: 5s
    allow_lossy_restart: true
    allow_spout_growth: true
    history: {file: load.csv, scale: 2, step: 1h, start: "2026-01-05T00:00:00Z"}
