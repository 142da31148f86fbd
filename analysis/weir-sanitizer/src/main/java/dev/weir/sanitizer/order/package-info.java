/**
 * The happens-before relation between commands, on vector clocks. Start at {@link
 * dev.weir.sanitizer.order.HappensBefore}.
 */
package dev.weir.sanitizer.order;
