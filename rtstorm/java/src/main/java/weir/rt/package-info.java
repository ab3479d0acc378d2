/**
 * Spouts and bolts with deadlines. Compile against weir-storm.jar, which Storm has in its extlib
 * folder. The components keep their own times anywhere; priorities take the sidecar.
 */
package weir.rt;
