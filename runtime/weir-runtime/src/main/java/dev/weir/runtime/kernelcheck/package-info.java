/**
 * Kernel check: a wrapper of any driver that runs each launch on copies with red zones. Start at
 * {@link CheckedContext}.
 */
package dev.weir.runtime.kernelcheck;
