/**
 * What every format reader uses: byte ranges of files, the contents that a reader returns, and its
 * errors. The subpackages parse containers that several formats share.
 */
package dev.weir.diff.file;
