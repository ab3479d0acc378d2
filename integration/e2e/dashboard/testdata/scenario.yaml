duration: 1h
noise: 0.02
restart_pause: 2s
live_knobs: true
nodes: {count: 3, cores: 16}
topologies:
  - name: clicks
    workers: 2
    load: {steps: {0s: 2000, 12s: 5000, 30s: 3500}}
    components:
      - {name: events, cost: 20us}
      - {name: parse, inputs: [events], tasks: 12, cost: 600us}
      - {name: enrich, inputs: [parse], tasks: 24, cost: 2ms, cpu: 0.2}
      - {name: "<img src=x onerror=alert(1)>", inputs: [parse], tasks: 4, cost: 100us}
      - {name: store, inputs: [enrich, events], grouping: fields, executors: 3, cost: 200us}
  - name: billing
    load: {steps: {0s: 3000}}
    components:
      - {name: orders, cost: 20us}
      - {name: invoice, inputs: [orders], grouping: fields, executors: 2, cost: 1ms}
  - name: search
    load: {steps: {0s: 900}}
    components:
      - {name: queries, cost: 20us}
      - {name: index, inputs: [queries], grouping: fields, executors: 2, cost: 1ms}
  - name: watched
    load: {steps: {0s: 50}}
    components:
      - {name: source, cost: 20us}
      - {name: sink, inputs: [source], grouping: fields, cost: 1ms}
