/**
 * The rules that each event is checked against. Start at {@link
 * dev.weir.sanitizer.check.EventChecker}.
 */
package dev.weir.sanitizer.check;
