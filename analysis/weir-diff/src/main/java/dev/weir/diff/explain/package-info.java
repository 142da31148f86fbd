/** Names the cause of a fault, from the runs' set-ups and from patterns in the values. */
package dev.weir.diff.explain;
