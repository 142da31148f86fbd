/** Joins the pieces in which ranks and passes compute a step's activations. */
package dev.weir.diff.join;
