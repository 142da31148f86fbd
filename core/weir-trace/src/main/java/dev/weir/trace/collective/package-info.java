/** What a collective reads and writes, and when it is complete. */
package dev.weir.trace.collective;
