/**
 * The state and lifetime of buffers, and where their memory comes from. Start at {@link
 * Allocation}.
 */
package dev.weir.runtime.memory;
