/**
 * The geometry of strided accesses: which bytes they have, and which they share. Start at {@link
 * dev.weir.trace.stride.ByteSet}.
 */
package dev.weir.trace.stride;
