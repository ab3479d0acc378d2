duration: 1h
nodes: {count: 1, cores: 32}
topologies:
  - name: acme-swamped
    load: {steps: {0s: 2000}}
    components: &pipeline
      - {name: source, cost: 20us}
      - {name: work, inputs: [source], cost: 1ms}
  - {name: acme-draining, load: {steps: {0s: 20000, 4s: 900}}, components: *pipeline}
  - {name: frozen, load: &calm {steps: {0s: 100}}, components: *pipeline}
  - {name: lost, load: *calm, components: *pipeline}
  - {name: t-2, load: *calm, components: *pipeline}
  - {name: t-10, load: *calm, components: *pipeline}
  - {name: with_a_name_that_is_far_too_long_for_the_screen_of_a_phone, load: *calm, components: *pipeline}
faults:
  - {kind: metrics_frozen, topology: frozen, at: 6s, for: 1h}
  - {kind: metrics_lost, topology: lost, at: 6s, for: 1h}
