/**
 * The sanitizer's public API: {@link dev.weir.sanitizer.Sanitizer}, and the findings that it
 * reports.
 */
package dev.weir.sanitizer;
