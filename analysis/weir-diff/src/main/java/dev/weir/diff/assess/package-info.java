/** Tells round-off from a fault, and finds where a fault enters. */
package dev.weir.diff.assess;
