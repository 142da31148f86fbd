/**
 * Wrappers of any driver that check each launch. {@link CheckedContext} runs it on copies with red
 * zones, and {@link NumericsContext} measures its values.
 */
package dev.weir.runtime.kernelcheck;
