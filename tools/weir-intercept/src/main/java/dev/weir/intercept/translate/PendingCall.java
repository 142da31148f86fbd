package dev.weir.intercept.translate;

/**
 * A call that has been entered, and whose return is a record of its own.
 *
 * @param callId the number by which later records refer to it
 * @param gate the handle of the gate that holds its command back, or 0
 * @param blocks whether it waits for its command before it returns
 */
public record PendingCall(long callId, long gate, boolean blocks) {}
