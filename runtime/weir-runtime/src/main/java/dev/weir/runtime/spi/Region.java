package dev.weir.runtime.spi;

/**
 * Bytes of one allocation.
 *
 * @param name the buffer's name, for messages
 */
public record Region(Memory memory, long offset, long bytes, String name) {}
