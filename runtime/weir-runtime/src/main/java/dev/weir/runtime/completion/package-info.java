/**
 * The futures of streams and events: when they complete, on which thread, and when they count as
 * order. Start at {@link CompletionWatcher}.
 */
package dev.weir.runtime.completion;
