/** Selects, folds and words what the text and the page show of a comparison. */
package dev.weir.report.diff;
