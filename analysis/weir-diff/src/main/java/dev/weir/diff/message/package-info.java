/** The sentences that describe a comparison. */
package dev.weir.diff.message;
