/**
 * The part of the probe that knows no engine: it keeps the totals and sends them to the sidecar.
 * Nothing here is for topologies to call.
 */
package weir.probe;
