/** The immutable tensor set that readers produce and comparisons consume. */
package dev.weir.diff.set;
