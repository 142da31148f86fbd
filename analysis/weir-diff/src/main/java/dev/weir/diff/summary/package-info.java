/** Summaries of one side: the statistics of {@code weir show}, and a dump over its steps. */
package dev.weir.diff.summary;
