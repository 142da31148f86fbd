/**
 * Kernel launches, transfers, callbacks and library calls: how each is validated, enqueued and
 * observed. Start at {@link StreamCommand}.
 */
package dev.weir.runtime.command;
