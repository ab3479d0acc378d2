"""A policy in Python: it doubles the busiest bolt while a source's backlog is too large."""

import json

import policy_pb2 as pb

from serve import serve

DESCRIPTION = pb.Description(
    name="backlog",
    version="1",
    summary="Doubles the busiest bolt while input piles up.",
    knobs=["executors"],
    options=[pb.Option(name="above", kind="number", default_json="1000", min=0, summary="The largest backlog.")],
)


def busiest_executor(bolt: pb.Component) -> float:
    return max((e.reading.useful for e in bolt.executors), default=0)


def decide(topology: pb.Topology) -> pb.Proposal:
    # A figure that is absent is unknown, and must not be read as zero.
    backlogs = [c.source.backlog for c in topology.components if c.source.HasField("backlog")]
    bolts = [c for c in topology.components if c.role == "bolt"]
    if not backlogs or not bolts:
        return pb.Proposal(topology=topology.id, reason="no_data", text="No backlog is known.")
    text = f"The backlog is {sum(backlogs):.0f}."
    bolt = max(bolts, key=busiest_executor)
    if sum(backlogs) <= json.loads(topology.options.json)["above"] or busiest_executor(bolt) < 0.9:
        return pb.Proposal(topology=topology.id, reason="steady", text=text)
    size = len(bolt.executors)
    target = pb.Target(knob="executors", subject=bolt.name, from_value=size, to_value=2 * size)
    return pb.Proposal(topology=topology.id, targets=[target], reason="underprovisioned", text=text)


serve(DESCRIPTION, lambda snapshot: [decide(t) for t in snapshot.topologies])
