/** Matches collectives across the ranks of a job, and finds mismatches and deadlocks. */
package dev.weir.sanitizer.collective;
