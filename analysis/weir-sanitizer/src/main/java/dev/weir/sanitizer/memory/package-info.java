/**
 * Shadow memory: which commands have accessed which bytes. Start at {@link
 * dev.weir.sanitizer.memory.ShadowMemory}.
 */
package dev.weir.sanitizer.memory;
