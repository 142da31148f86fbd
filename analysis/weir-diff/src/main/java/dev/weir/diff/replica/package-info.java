/** Finds replicas of a parameter that drift apart, from the dump of one run. */
package dev.weir.diff.replica;
