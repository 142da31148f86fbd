/**
 * The readers of tensor file formats, and the detection that chooses among them. A format of
 * several classes has a subpackage.
 */
package dev.weir.diff.format;
