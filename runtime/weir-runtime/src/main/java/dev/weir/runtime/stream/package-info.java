/**
 * The state and lifetime of streams and events, and the default stream's rule. Start at {@link
 * StreamState}.
 */
package dev.weir.runtime.stream;
