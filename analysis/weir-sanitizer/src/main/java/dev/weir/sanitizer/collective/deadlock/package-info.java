/** Finds ranks that wait for each other, or for a rank that has left. */
package dev.weir.sanitizer.collective.deadlock;
