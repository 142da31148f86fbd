/**
 * Builds the runtime's trace events and their ids, and implements the callback rule. Start at
 * {@link TraceEmitter}.
 */
package dev.weir.runtime.tracing;
