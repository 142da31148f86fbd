/**
 * The interfaces that a driver implements. Their Javadoc is the driver's contract. Start at {@link
 * Driver}.
 */
package dev.weir.runtime.spi;
