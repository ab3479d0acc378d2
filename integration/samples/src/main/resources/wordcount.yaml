# The word count, defined in Flux. Give "name" and "dir" in a properties file:
#   org.apache.storm.flux.Flux --remote --filter FILE wordcount.yaml
name: ${name}

config:
  topology.workers: 1
  topology.max.spout.pending: 500
  samples.dir: ${dir}

spouts:
  - id: sentences
    className: weir.samples.SentenceSpout
    parallelism: 1

# A bolt's arguments are its wait in nanoseconds and its contention.
bolts:
  - id: split
    className: weir.samples.SplitBolt
    constructorArgs: [4000000, 0.0]
    parallelism: 1
  - id: count
    className: weir.samples.CountBolt
    constructorArgs: [500000, 0.0]
    parallelism: 1

streams:
  - from: sentences
    to: split
    grouping:
      type: SHUFFLE
  - from: split
    to: count
    grouping:
      type: FIELDS
      args: [word]
