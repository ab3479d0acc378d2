/**
 * The probe in Heron. Topologies store the name of {@link weir.heron.ProbeHook}, so it never
 * changes.
 */
package weir.heron;
