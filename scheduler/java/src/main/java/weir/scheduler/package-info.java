/** The scheduler for Nimbus. Operators name its class in storm.yaml, so that never changes. */
package weir.scheduler;
