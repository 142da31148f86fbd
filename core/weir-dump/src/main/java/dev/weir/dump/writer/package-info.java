/** Writes a process's dump. */
package dev.weir.dump.writer;
