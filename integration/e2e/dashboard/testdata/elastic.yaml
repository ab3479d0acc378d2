duration: 48h
elastic: true
worker_start: 1s
topologies:
  - name: advised
    load: {steps: {0s: 6000}}
    components:
      - {name: source, cost: 10us}
      - {name: work, inputs: source, executors: 4, tasks: 16, cost: 1ms}
  - name: manual
    load: {steps: {0s: 100}}
    components:
      - {name: source, cost: 10us}
      - {name: work, inputs: source, executors: 4, tasks: 16, cost: 1ms}
