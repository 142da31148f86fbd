/**
 * Reads files, folders and the runs of each tool into a tensor set, and accounts for every file
 * that it does not read.
 */
package dev.weir.diff.source;
