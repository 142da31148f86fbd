/** Reads and writes traces as JSON Lines. */
package dev.weir.trace.file;
