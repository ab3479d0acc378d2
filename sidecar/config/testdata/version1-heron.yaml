version: 1
engine:
  heron:
    tracker: https://tracker.invalid
    api: https://api.invalid
    tls: {ca: ca.pem}
    cluster: local
    kubernetes: true
    timeout: 2s
    update_timeout: 1m
    calls_per_second: 10
    probe_socket: /run/weir.sock
    worker_users: [heron]
cluster:
  zookeeper:
    servers: [localhost]
    sasl: {mechanism: DIGEST-MD5, username: weir, password_file: password}
