/** The tensor summaries that {@code weir show} prints. */
package dev.weir.diff.summary;
