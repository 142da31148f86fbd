/** The result of a comparison, as data for reports. */
package dev.weir.diff.result;
