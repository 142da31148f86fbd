/**
 * Tracks the work on a device's queues in ticks: what is enqueued, what is complete, and what has
 * failed. It also pools the queues, and makes the host wait. Start at {@link StreamTimeline}.
 */
package dev.weir.runtime.timeline;
