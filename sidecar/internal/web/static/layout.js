/**
 * The column of each stage is its longest way from a spout. An edge that closes a cycle does not count.
 * @param {Component[]} stages
 * @param {Edge[]} edges
 */
export function columnsOf(stages, edges) {
  const outputs = Map.groupBy(edges, (edge) => edge.from);
  const seen = new Set();
  /** @type {string[]} each stage before all that it sends to, but for the way back of a cycle */
  const order = [];
  const visit = (/** @type {string} */ name) => {
    if (!seen.has(name)) {
      seen.add(name);
      outputs.get(name)?.forEach((edge) => visit(edge.to));
      order.unshift(name);
    }
  };
  for (const stage of [...stages.filter(({ role }) => role === "spout"), ...stages]) {
    visit(stage.name);
  }
  const depths = new Map(order.map((name) => [name, 0]));
  order.forEach((name, i) => {
    for (const { to } of outputs.get(name)?.filter((edge) => order.indexOf(edge.to) > i) ?? []) {
      depths.set(to, Math.max(depths.get(to) ?? 0, (depths.get(name) ?? 0) + 1));
    }
  });
  return [...Map.groupBy(stages, (stage) => depths.get(stage.name) ?? 0)].sort(([a], [b]) => a - b).map(([, column]) => column);
}
