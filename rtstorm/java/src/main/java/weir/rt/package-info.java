/**
 * Spouts and bolts with deadlines. Compile against weir-storm.jar, which Nimbus ships with the
 * topology. The components keep their own times anywhere; priorities take the sidecar.
 */
package weir.rt;
