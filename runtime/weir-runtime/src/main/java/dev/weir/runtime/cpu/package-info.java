/** The CPU driver, which runs kernels that are written in Java. Start at {@link CpuDriver}. */
package dev.weir.runtime.cpu;
