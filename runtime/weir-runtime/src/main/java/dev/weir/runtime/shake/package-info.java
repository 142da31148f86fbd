/**
 * A wrapper of any driver that runs its commands in the order that {@code weir shake} chooses.
 * Start at {@link ShakenContext}.
 */
package dev.weir.runtime.shake;
