/**
 * Fits the probe into Storm. The names of the public classes are stored in every topology's
 * settings at submit, so they never change.
 */
package weir.storm;
