package dev.weir.runtime.spi;

/**
 * A range of bytes in one allocation.
 *
 * @param name the buffer's name, for messages
 */
public record Region(Memory memory, long offset, long bytes, String name) {}
