/** Copies between the buffers of two devices. Start at {@link PeerCopy}. */
package dev.weir.runtime.peer;
